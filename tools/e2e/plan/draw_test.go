package plan_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
)

const tenantsPerSite = 4

// drawnSite is the files of a site, which change at random. Each is kept as its
// fields, in flow style.
type drawnSite struct {
	*rand.Rand
	name string
	// backend writes the file of one of the Backends, whose Secrets are in backends.
	backend           func(name, secret string) string
	backends          map[string]string
	namespaces, teams map[string]string
	shares            map[string]fields
	requests          sets.Set[request]
}

// request is a VolumeRequest in a tenant's namespace.
type request struct{ tenant, name string }

var (
	shareNames = []string{"p", "q", "r", "s", "lent", "lent-too"}
	// requested has the Share that the requests of each name ask for. "data" is also one of the
	// choices for claimName, and a duplicate of "for-p".
	requested = map[string]string{
		"data": "p", "for-p": "p", "for-q": "q", "for-r": "r", "for-s": "s", "for-lent": "lent",
	}
	requestNames = slices.Sorted(maps.Keys(requested))
)

// hasFromClaim goes by a Share's name, since no edit may change spec.fromClaim.
func hasFromClaim(share string) bool { return strings.Contains(share, "lent") }

// firstClaim is the claim that a site's Shares with fromClaim name. It is in none of the site's files.
const firstClaim = `{apiVersion: v1, kind: Namespace, metadata: {name: SITE-owner}}
---
{apiVersion: v1, kind: PersistentVolume, metadata: {name: SITE-first}, spec: {
  capacity: {storage: 1Gi}, accessModes: [ReadWriteMany], claimRef: {namespace: SITE-owner, name: first},
  mountOptions: ['-o allow_other'], csi: {driver: blob.csi.azure.com, volumeHandle: SITE-first,
    volumeAttributes: {containerName: SITE-first}, nodeStageSecretRef: {namespace: orlop-system, name: acct1}}}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {namespace: SITE-owner, name: first}, spec: {
  volumeName: SITE-first, storageClassName: '', accessModes: [ReadWriteMany], resources: {requests: {storage: 1Gi}}}}`

type fields map[string]string

func (f fields) String() string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(f)) {
		if f[name] != "" {
			pairs = append(pairs, name+": "+f[name])
		}
	}
	return strings.Join(pairs, ", ")
}

func (f fields) take(names ...string) fields {
	taken := fields{}
	for _, name := range names {
		taken[name] = f[name]
		delete(f, name)
	}
	return taken
}

// choices holds the values of a Share's fields, parameters and annotations. The first is
// that of most new Shares, and one that is repeated is likelier.
var choices = map[string][]string{
	"backend":        {"SITE-a", "SITE-a", "SITE-a", "SITE-b", "SITE-b", "SITE-absent"},
	"capacity":       {"1Gi", "5Gi"},
	"perTenant":      {"", "true"},
	"claimName":      {"", "", "data", "'{tenant}-work'"},
	"volumeName":     {"", "", "'{tenant}-x'", "'{tenant}-y'"},
	"claimLabels":    {"", "{tier: gold}", "{for: '{tenant}'}"},
	"volumeLabels":   {"", "{tier: gold}"},
	"onRequest":      {"", "true", "true"},
	"adopt":          {"", "true"},
	"revocation":     {"", "DeletePods"},
	"demotion":       {"", "DeletePods"},
	"deletionPolicy": {"Delete", "Delete", ""},
	"deletionDelay":  {"", "", "1h"},
	"volumeKey":      {"", "", "", "SITE-p"},
	"tenantKind": {"", "", "", "{apiVersion: people.example.test/v1, kind: Team}",
		"{apiVersion: people.example.test/v1, kind: Team}", "{apiVersion: people.example.test/v1, kind: Teem}"},

	"container":    {"", "SITE-one", "SITE-two"},
	"subdirectory": {"", "a", "a/b", "c"},
	"mountOptions": {"", "", "['-o allow_other', '--file-cache-timeout-in-seconds=5']", "[rw]"},
	"existing":     {"", "", "true"},

	"orlop.dev/paused":         {"", "", "", "'true'"},
	"orlop.dev/release-claims": {"", "", "'true'"},
}

var choosable = slices.Sorted(maps.Keys(choices))

func pick[T any](r *rand.Rand, values ...T) T { return values[r.IntN(len(values))] }

func newDrawnSite(r *rand.Rand, name string, backend func(name, secret string) string) *drawnSite {
	d := &drawnSite{
		Rand: r, name: name, backend: backend, backends: map[string]string{"a": "acct1", "b": "acct2"},
		namespaces: map[string]string{}, teams: map[string]string{}, shares: map[string]fields{},
		requests: sets.New[request](),
	}
	for i := range tenantsPerSite - 1 {
		tenant := fmt.Sprint("t", i)
		d.namespaces[tenant], d.teams[tenant] = d.labels(), d.labels()
		for _, name := range requestNames {
			if d.IntN(2) == 0 {
				d.requests.Insert(request{tenant, name})
			}
		}
	}
	d.addShare()
	d.addShare()
	return d
}

func (d *drawnSite) labels() string {
	return pick(d.Rand, "", "team: SITE-red", "team: SITE-red", "team: SITE-blue")
}

func (d *drawnSite) tenant() string { return fmt.Sprint("t", d.IntN(tenantsPerSite)) }

func (d *drawnSite) audience() string {
	return pick(d.Rand, "",
		fmt.Sprintf("{namespaces: [SITE-%s]}", d.tenant()),
		fmt.Sprintf("{namespaces: [SITE-%s, SITE-%s]}", d.tenant(), d.tenant()),
		fmt.Sprintf("{temporary: [{namespace: SITE-%s, until: '%d-01-01T00:00:00Z'}]}", d.tenant(),
			pick(d.Rand, 2020, 2200)),
		"{selector: {matchLabels: {team: SITE-red}}}",
		"{selector: {matchExpressions: [{key: team, operator: In, values: [SITE-red, SITE-blue]}]}}",
		fmt.Sprintf("{namespaces: [SITE-%s], selector: {matchLabels: {team: SITE-blue}}}", d.tenant()))
}

// addShare may use the name of one that is gone.
func (d *drawnSite) addShare() {
	name := pick(d.Rand, shareNames...)
	if d.shares[name] == nil {
		d.shares[name] = fields{"readers": d.audience(), "writers": d.audience()}
		for field, values := range choices {
			d.shares[name][field] = values[0]
		}
		d.shares[name]["onRequest"] = pick(d.Rand, "", "", "true")
	}
	d.editShare(name, 4)
}

func (d *drawnSite) editShare(name string, edits int) {
	for range edits {
		if field := pick(d.Rand, choosable...); d.IntN(3) > 0 {
			d.shares[name][field] = pick(d.Rand, choices[field]...)
		} else {
			d.shares[name][pick(d.Rand, "readers", "writers")] = d.audience()
		}
	}
}

// edit changes, adds or drops one file.
func (d *drawnSite) edit() {
	var names []string
	for _, name := range slices.Sorted(maps.Keys(d.shares)) {
		if names = append(names, name); d.shares[name]["orlop.dev/paused"] != "" && d.IntN(2) == 0 {
			d.shares[name]["orlop.dev/paused"] = ""
			return
		}
	}
	switch roll := d.IntN(24); {
	case roll < 3 || len(names) == 0:
		d.addShare()
	case roll < 5:
		// A Share that cannot finish its deletion would stay for good.
		if name := pick(d.Rand, names...); d.canGo(d.shares[name]) {
			delete(d.shares, name)
		}
	case roll < 7:
		d.namespaces[d.tenant()] = d.labels()
	case roll < 8:
		if tenant := d.tenant(); tenant != fmt.Sprint("t", tenantsPerSite-1) {
			d.teams[tenant] = d.labels()
		}
	case roll < 10:
		d.backends[pick(d.Rand, "a", "b")] = pick(d.Rand, "acct1", "acct1-again", "acct2")
	case roll < 14:
		d.toggleRequest()
	default:
		d.editShare(pick(d.Rand, names...), 1+d.IntN(4))
	}
}

// toggleRequest adds or drops a request, for a Share with onRequest if there is one.
func (d *drawnSite) toggleRequest() {
	names := slices.DeleteFunc(slices.Clone(requestNames), func(name string) bool {
		return d.shares[requested[name]]["onRequest"] == ""
	})
	if len(names) == 0 {
		names = requestNames
	}
	toggled := request{pick(d.Rand, slices.Sorted(maps.Keys(d.namespaces))...), pick(d.Rand, names...)}
	d.requests = d.requests.SymmetricDifference(sets.New(toggled))
}

func (d *drawnSite) canGo(share fields) bool {
	return share["orlop.dev/paused"] == "" && (share["backend"] != "SITE-absent" || share["deletionPolicy"] == "")
}

// files returns each object by its kind and name.
func (d *drawnSite) files() map[key]string {
	files := map[key]string{}
	add := func(kind, name, file string) {
		files[key{kind: kind, name: d.name + "-" + name}] = strings.ReplaceAll(file, "SITE", d.name)
	}
	for name, secret := range d.backends {
		add("Backend", name, d.backend(name, secret))
	}
	for name, labels := range d.namespaces {
		add("Namespace", name, namespace(name, labels))
	}
	for name, labels := range d.teams {
		add("Team", name,
			fmt.Sprintf("{apiVersion: people.example.test/v1, kind: Team, metadata: {name: SITE-%s, labels: {%s}}}",
				name, labels))
	}
	for r := range d.requests {
		file := fmt.Sprintf("{apiVersion: orlop.dev/v1alpha1, kind: VolumeRequest, metadata: "+
			"{namespace: SITE-%s, name: %s, labels: {site: SITE}}, spec: {share: SITE-%s}}",
			r.tenant, r.name, requested[r.name])
		files[key{requestKind, d.name + "-" + r.tenant, r.name}] = strings.ReplaceAll(file, "SITE", d.name)
	}
	for name, spec := range d.shares {
		spec = maps.Clone(spec)
		annotations := spec.take("orlop.dev/paused", "orlop.dev/release-claims")
		parameters := spec.take("container", "subdirectory", "mountOptions", "existing")
		if spec["perTenant"] != "" && parameters["container"] != "" {
			parameters["container"] = "'" + parameters["container"] + "-{tenant}'"
		}
		// The API server refuses an apply that leaves a map empty.
		if written := fmt.Sprint(parameters); written != "" {
			spec["parameters"] = "{" + written + "}"
		}
		if hasFromClaim(name) {
			spec.take("backend", "capacity", "perTenant", "parameters", "deletionPolicy", "deletionDelay")
			spec["fromClaim"] = "{namespace: SITE-owner, name: first}"
		}
		add("Share", name, fmt.Sprintf("{apiVersion: orlop.dev/v1alpha1, kind: Share, metadata: "+
			"{name: SITE-%s, labels: {site: SITE}, annotations: {%s}}, spec: {%s}}", name, annotations, spec))
	}
	return files
}
