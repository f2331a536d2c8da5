package claims_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
)

func TestAnOwnersCopyGoesWhenItsRequestTakesTheFirstClaimsName(t *testing.T) {
	t.Parallel()
	ml := newSite(t, "itself").team("ml")
	first := ml.provision("models")
	ml.offer("models", "claimName: models, readers: {namespaces: [$-ml]}")
	copied := ml.request("copy", models)
	assert.Equal(t, "read", ml.waitAccess(copied))
	same := ml.request("models", models)
	ml.WaitReason(same, v1alpha1.ReasonDuplicate)
	ml.Delete(copied)
	ml.WaitGone(ml.claim("copy"))
	ml.WaitReason(same, v1alpha1.ReasonConflict)
	assert.Equal(t, first.UID, ml.bound("models").UID)
}

func TestAClaimIsThereOnlyWhileAnOfferAndARequestAgree(t *testing.T) {
	t.Parallel()
	s := newSite(t, "agree")
	ml, web, etl := s.team("ml"), s.team("web"), s.team("etl")
	ml.provision("models")
	request := web.request("weights", models)
	web.WaitReason(request, v1alpha1.ReasonNotOffered)
	offer := ml.offer("models", toWeb+", writers: {namespaces: [$-etl]}")
	assert.Equal(t, "read", web.waitAccess(request))
	assert.Equal(t, ml.volume("models").Name, folderOf(web.volume("weights")))
	ml.WaitFor(offer, func() bool { return offer.Status.UserCount > 0 })
	assert.Equal(t, []v1alpha1.OfferUser{
		{Namespace: web.name, Access: "read"},
	}, offer.Status.Users, "etl has not asked")
	writing := etl.request("models", models)
	assert.Equal(t, "write", etl.waitAccess(writing))

	t.Log("the older request wins, though the younger's name comes first")
	younger := web.request("also", models)
	assert.Contains(t, web.WaitReason(younger, v1alpha1.ReasonDuplicate).Message, "weights")
	web.Delete(request)
	web.WaitGone(web.claim("weights"))
	web.bound("also")
	web.WaitReady(younger)

	t.Log("either side ends it")
	etl.Delete(writing)
	etl.WaitGone(etl.claim("models"))
	ml.offer("models", "claimName: models, readers: {}")
	web.WaitGone(web.claim("also"))
	web.WaitReason(younger, v1alpha1.ReasonNotOffered)
	assert.Empty(t, younger.Status.Access)

	t.Log("so does an expiry")
	until := time.Now().Add(time.Hour).UTC().Format(time.RFC3339)
	const temporary = "claimName: models, readers: {temporary: [{namespace: $-web, until: %q}]}"
	ml.offer("models", fmt.Sprintf(temporary, until))
	assert.Contains(t, web.WaitReady(younger).Message, "until "+until)
	ml.offer("models", fmt.Sprintf(temporary, time.Now().Add(2*time.Second).UTC().Format(time.RFC3339)))
	web.WaitGone(web.claim("also"))

	t.Log("a request takes no claim's name, and an offer's deletion ends all")
	own := web.provision("also")
	ml.offer("models", toWeb+", writers: {namespaces: [$-etl]}")
	web.WaitReason(younger, v1alpha1.ReasonConflict)
	ml.WaitReady(offer)
	etl.WaitReady(etl.request("models", models))
	ml.Delete(offer)
	s.WaitGone(&v1alpha1.Share{ObjectMeta: e2e.Named(offer.Status.Share)})
	etl.WaitGone(etl.claim("models"))
	assert.Equal(t, own.UID, web.bound("also").UID)
	assert.False(t, isGuarded(ml.bound("models")))
}

func TestAPauseOnAnOfferDelaysNoWithdrawal(t *testing.T) {
	t.Parallel()
	s := newSite(t, "pause")
	ml, web, etl := s.team("ml"), s.team("web"), s.team("etl")
	ml.provision("models")
	offer := ml.offer("models", "claimName: models, readers: {namespaces: [$-web, $-etl]}")
	request := web.request("models", models)
	web.WaitReady(request)
	ml.Patch(offer, "metadata: {annotations: {orlop.dev/paused: 'true'}}")
	ml.WaitReason(offer, v1alpha1.ReasonPaused)

	ml.offer("models", "claimName: models, writers: {namespaces: [$-etl]}")
	web.WaitGone(web.claim("models"))
	web.WaitReason(request, v1alpha1.ReasonNotOffered)
	assert.Contains(t, s.MustOrlop("why", web.name+"/models"), "the latest edit of the VolumeOffer")
	assert.Equal(t, "read", etl.waitAccess(etl.request("models", models)), "the promotion waits for the pause to end")
}

func TestATeamOffersOnlyWhatWasProvisionedForIt(t *testing.T) {
	t.Parallel()
	s := newSite(t, "own")
	ml, web, etl := s.team("ml"), s.team("web"), s.team("etl")
	ml.provision("models")
	ml.offer("models", toWeb)
	web.WaitReady(web.request("by-offer", models))
	s.WaitReady(s.share("$", fromMine+"claimName: by-share, writers: {namespaces: [$-web]}"))
	web.lend("by-hand", many, inTreeNFS)

	// An administrator hands on a volume that was provisioned for another claim.
	old, handed := ml.provision("old"), ml.volume("old")
	s.Patch(handed, "spec: {persistentVolumeReclaimPolicy: Retain}")
	ml.Delete(old)
	ml.WaitGone(old)
	s.Patch(handed, s.expand("spec: {claimRef: {namespace: $-web, name: handed-on, uid: null, resourceVersion: null}}"))
	s.waitAvailable(handed.Name)
	web.Apply(web.claimText("handed-on", provisioned+", volumeName: "+handed.Name))
	web.bound("handed-on")
	web.Apply(web.claimText("pointing", provisioned+", volumeName: "+ml.volume("models").Name))

	for claim, reason := range map[string]string{
		"by-offer": v1alpha1.ReasonClaimNotOwned, "by-share": v1alpha1.ReasonClaimNotOwned,
		"by-hand": v1alpha1.ReasonClaimNotOwned, "handed-on": v1alpha1.ReasonClaimNotOwned,
		"pointing": v1alpha1.ReasonClaimMissing,
	} {
		// What a team can write on its claim counts for nothing.
		web.Patch(web.claim(claim), "metadata: {labels: null, annotations: {orlop.dev/owned-by: null, "+
			"volume.kubernetes.io/storage-provisioner: nfs.csi.k8s.io}}")
		web.WaitReason(web.offer(claim, "claimName: "+claim+", readers: {namespaces: [$-etl]}"), reason)
		etl.WaitReason(etl.request(claim, "offer: {namespace: $-web, name: "+claim+"}"), reason)
	}
	assert.Empty(t, s.Kubectl("get", "pvc", "-n", etl.name, "-o", "name").Stdout)
	assert.NotContains(t, s.Orlop("status", "--check").Stdout, "own-web", "no team can raise an alarm")
	assert.Regexp(t, "(?i)warning.*claim own-web/by-hand cannot be offered", s.Orlop("plan", "--brief").Stderr)

	t.Log("and no more access than it has")
	ml.Apply(ml.claimText("frozen", strings.Replace(provisioned, "ReadWriteMany", "ReadOnlyMany", 1)))
	offer := ml.offer("frozen", "claimName: frozen, writers: {namespaces: [$-etl]}")
	assert.Equal(t, "read", etl.waitAccess(etl.request("frozen", "offer: {namespace: $-ml, name: frozen}")))
	assert.Contains(t, etl.volume("frozen").Spec.MountOptions, "ro")
	assert.Contains(t, ml.WaitReady(offer).Message, "spec.writers only read")
}

func TestAShareOnRequestIsACatalogueEntryAndAStrangerLearnsNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t, "ask")
	ml, web, stranger := s.team("ml"), s.team("web"), s.team("stranger")
	ml.provision("models")
	entry := s.share("$", fromMine+"onRequest: true, readers: {namespaces: [$-web]}")
	assert.Contains(t, s.WaitReady(entry).Message, "0 of 0")
	assert.Contains(t, s.MustOrlop("why", web.name+"/ask"), "create a VolumeRequest")
	assert.Equal(t, "read", web.waitAccess(web.request("data", "share: $")))
	assert.Equal(t, ml.volume("models").Name, folderOf(web.volume("data")))

	offer := ml.offer("models", toWeb)
	ml.WaitReady(offer)
	ml.WaitReason(ml.offer("broken", "claimName: none, readers: {namespaces: [$-web]}"), v1alpha1.ReasonClaimMissing)
	s.WaitReady(s.share("$-plain", fromMine+"readers: {namespaces: [$-web]}"))
	for i, wanted := range []string{
		"VolumeOffer $-ml/models", "VolumeOffer $-ml/broken", "VolumeOffer $-ml/none", "VolumeOffer none/none",
		"Share $", "Share $-plain", "Share none", "Share " + offer.Status.Share,
	} {
		spec := "share: " + strings.TrimPrefix(wanted, "Share ")
		if namespace, name, isOffer := strings.Cut(strings.TrimPrefix(wanted, "VolumeOffer "), "/"); isOffer {
			spec = "offer: {namespace: " + namespace + ", name: " + name + "}"
		}
		request := stranger.request(fmt.Sprint("try-", i), spec)
		const answer = "%s does not exist, or is not for this namespace; check the name, and ask whoever has it"
		assert.Equal(t, s.expand(answer, wanted), stranger.WaitReason(request, v1alpha1.ReasonNotOffered).Message)
		assert.Empty(t, request.Status.Access)
	}
	web.WaitReason(web.request("round", "share: "+offer.Status.Share), v1alpha1.ReasonNotOffered)
}

func TestKubernetesOwnRolesCoverOffersAndRequests(t *testing.T) {
	t.Parallel()
	s := newSite(t, "roles")
	ml := s.team("ml")
	s.As("admin", ml.name)
	s.As("view", ml.name)
	for _, resource := range []string{"volumeoffers", "volumerequests"} {
		for role, writes := range map[string]bool{"admin": true, "edit": true, "view": false} {
			can := func(verb, namespace string) bool {
				return s.Can(ml.name+"-"+role, verb, "orlop.dev", resource, namespace)
			}
			assert.True(t, can("watch", ml.name), role)
			assert.Equal(t, writes, can("create", ml.name), role)
			assert.False(t, can("get", "default"), role)
		}
	}
	offer := ml.offer("models", toWeb)
	ml.WaitReason(offer, v1alpha1.ReasonClaimMissing)
	assert.True(t, apierrors.IsForbidden(ml.Client.Status().Update(t.Context(), offer)))
	assert.True(t, apierrors.IsForbidden(ml.Client.List(t.Context(), &v1alpha1.ShareList{})))
	require.ErrorContains(t, ml.TryApply(ml.object("orlop.dev/v1alpha1", "VolumeRequest", "both", models+", share: s")),
		"either offer or share")
	assert.NotContains(t, s.MustOrlop("manifests"), "aggregate-to", "it is off by default")
}

func TestTheBrakeHoldsAnOwnersMassRemovalAndNoUsersOwnLeaving(t *testing.T) {
	t.Parallel()
	s := newSite(t, "brake")
	ml := s.team("ml")
	ml.provision("models")
	const toAll = "claimName: models, readers: {selector: {matchLabels: {site: $}}}"
	offer := ml.offer("models", toAll)
	users := []*team{s.team("a"), s.team("b"), s.team("c"), s.team("d")}
	askAll := func() (requests []*v1alpha1.VolumeRequest) {
		for _, user := range users {
			requests = append(requests, user.request("models", models))
		}
		for i, user := range users {
			user.bound("models")
			user.WaitReady(requests[i])
		}
		return requests
	}
	waitAllGone := func() {
		ml.WaitFor(offer, func() bool { return offer.Status.UserCount == 0 })
		for _, user := range users {
			user.WaitGone(user.claim("models"))
		}
	}
	for i, request := range askAll() {
		users[i].Delete(request)
	}
	waitAllGone()

	askAll()
	ml.offer("models", "claimName: models")
	assert.Contains(t, ml.WaitReason(offer, v1alpha1.ReasonRemovalHeld).Message, "removing 4 of 4 claims")
	users[0].bound("models")
	s.MustOrlop("approve", "share/"+offer.Status.Share)
	waitAllGone()
}
