package providertest

import (
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/orlop-storage/orlop/core/provider"
)

func planChecks() []check {
	return []check{
		{"a plan depends on neither the time nor earlier calls", checkPlanIsSteady},
		{"a volume's name depends on nothing that may change", checkNameIsSteady},
		{"two instances get different volumes", checkInstances},
		{"without PerTenant, all tenants get one volume", checkOneForAll},
		{"a local file system is for one node and one tenant", checkLocalFileSystem},
		{"a verdict tells the planned volume from another", checkVerdicts},
		{"a plan that reads the volume's context requires that feature", checkContextRequired},
		{"a plugin gives no plan whose fields the host would drop", checkOlderHost},
	}
}

func (t *checkRun) volumePath(grant provider.PlanVolumeRequest) string {
	plan := t.plan(grant)
	return strings.TrimSuffix(plan.Volume+"/"+plan.Path, "/")
}

func checkPlanIsSteady(t *checkRun) {
	grant := t.grant(randomName(), "tenant")
	first, began := t.plan(grant), time.Now()
	t.refresh()
	t.ensure(t.volumeFor(grant))
	t.pause(time.Second - time.Since(began)) // A clock's seconds have then changed.
	later := t.plan(grant)
	t.require(reflect.DeepEqual(first, later), "PlanVolume gave %s", difference(first, later))
}

func checkNameIsSteady(t *checkRun) {
	grant := t.grant(randomName(), "tenant")
	want := t.volumePath(grant)
	larger, renamed, replaced := grant, grant, grant
	larger.Share.CapacityBytes *= 2
	renamed.PersistentVolume = randomName()
	replaced.HandleSuffix = "5f3a9c1e"
	for what, changed := range map[string]provider.PlanVolumeRequest{
		"another capacity": larger, "another PV": renamed, "a HandleSuffix": replaced, "its id": t.withHandle(grant),
	} {
		got := t.volumePath(changed)
		t.require(got == want, "with %s, the volume %s becomes %s, so its tenant would lose the data", what, want, got)
	}
}

func checkInstances(t *checkRun) {
	for _, perTenant := range []bool{true, false} {
		owners := map[string][2]string{}
		for _, owner := range [][2]string{
			{"", "data"}, {"blue", "data"}, {"green", "data"}, {"", "blue-data"}, {"", "blue.data"}, {"", "bluedata"},
			{"blue", "x-data"}, {"blue-x", "data"},
		} {
			grant := t.grant(owner[1], "tenant")
			if grant.Share.Instance, grant.Share.PerTenant = owner[0], perTenant; t.refuses(grant) {
				continue
			}
			place := t.volumePath(grant)
			other, taken := owners[place]
			t.require(!taken, "the instance and Share %q get the volume %s, and so do %q", owner, place, other)
			owners[place] = owner
		}
	}
}

func checkOneForAll(t *checkRun) {
	shared := func(share, tenant string) provider.PlanVolumeRequest {
		grant := t.grant(share, tenant)
		grant.Share.PerTenant = false
		return grant
	}
	if t.refuses(shared("data", "a")) {
		return
	}
	first, second := t.volumePath(shared("data", "a")), t.volumePath(shared("data", "b"))
	t.require(first == second, "two tenants of one Share get the volumes %s and %s", first, second)
	t.require(first != t.volumePath(shared("other", "a")), "two Shares get the volume %s", first)
	own := t.volumePath(t.grant("data", "a"))
	for _, share := range []string{"data", "data-a", "data.a", "dataa"} {
		t.require(t.refuses(shared(share, "b")) || t.volumePath(shared(share, "b")) != own,
			"the Share %s gives all tenants %s, which is one tenant's own in the Share data", share, own)
	}
}

// localFileSystems are corrupted if two nodes mount them at once.
var localFileSystems = []string{"ext2", "ext3", "ext4", "xfs", "btrfs", "f2fs", "ntfs", "vfat"}

func checkLocalFileSystem(t *checkRun) {
	plan, _ := t.newPlan()
	mode := plan.Mount.AccessMode
	oneNode := mode == provider.ReadWriteOnce || mode == provider.ReadWriteOncePod
	t.require(oneNode || !slices.Contains(localFileSystems, strings.ToLower(plan.Mount.FSType)),
		"%s is mounted on many nodes, which corrupts it; set AccessMode to ReadWriteOnce", plan.Mount.FSType)
	t.require(!oneNode || plan.OneTenant, "two PVs could put a %s volume on two nodes; set OneTenant", mode)
}

func checkVerdicts(t *checkRun) {
	grant := t.withHandle(t.grant(randomName(), "tenant"))
	own := t.plan(grant).Mount
	other, _ := t.newPlan()
	t.require(t.plan(grant).Current == provider.VerdictNone, "there is a verdict on a PV that does not exist")
	grant.Current = &own
	t.require(t.plan(grant).Current != provider.VerdictDifferent,
		"the planned mount itself is Different, so Orlop would replace the PV again and again")
	grant.Current = &other.Mount
	t.require(t.plan(grant).Current != provider.VerdictSame, "the mount of another Share's volume is the Same")

	rotated := own
	secrets := []*provider.SecretRef{
		&rotated.NodeStageSecret, &rotated.NodePublishSecret, &rotated.ControllerPublishSecret,
	}
	for _, secret := range secrets {
		if secret.Name != "" {
			secret.Name += "-other"
		}
	}
	grant.Current = &rotated
	t.require(reflect.DeepEqual(rotated, own) || t.plan(grant).Current != provider.VerdictSame,
		"a mount with other Secrets is the Same")

	if grant.Current, grant.ReadOnly = nil, true; t.refuses(grant) {
		return
	}
	writable := t.plan(grant).Mount
	writable.Options, grant.Current = own.Options, &writable
	t.require(t.plan(grant).Current != provider.VerdictDifferent, "a mount is Different only because it is writable")
}

func checkContextRequired(t *checkRun) {
	grant := t.withHandle(t.grant(randomName(), "tenant"))
	with := t.plan(grant)
	if grant.VolumeContext == "" {
		return
	}
	// That is also how a preview asks.
	grant.VolumeContext = ""
	reads := !reflect.DeepEqual(with.Mount, t.plan(grant).Mount)
	t.require(!reads || slices.Contains(with.Requires, provider.FeatureContext),
		"a host that drops the context would get another mount; add FeatureContext to Requires")
}

// checkOlderHost matters for a plugin in another language, since plugin.Serve does this check for one in Go.
func checkOlderHost(t *checkRun) {
	if _, isPlugin := t.provider.(provider.Supervised); !isPlugin {
		return
	}
	grant := t.withHandle(t.grant(randomName(), "tenant"))
	needed := t.plan(grant).Uses()
	grant.Supports = nil
	plan, err := try(t, as[provider.VolumeProvisioner](t).PlanVolume, grant)
	if len(needed) > 0 && (err != nil || len(plan.Uses()) > 0) {
		t.requireCode("PlanVolume for a host that supports no feature", err, provider.CodeUnsupported)
	}
}
