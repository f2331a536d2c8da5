package providertest

import (
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const secrecy = "no credential appears in errors or notices"

// plantedBugs has the bugs of [array], by the check that must catch each.
var plantedBugs = map[string][]string{
	"PlanVolume is deterministic":         {"a raw device with ext4"},
	"each PV has its own handle":          {"one handle for all"},
	"a reader's mount is read-only":       {"readers can write"},
	"EnsureVolumes may be repeated":       {"not Created while pending"},
	"only its own Share deletes a volume": {"adopts another Share's mark"},
	"wrong credentials are Denied":        {"keeps its login"},
	secrecy: {
		"a password in attributes", "a password in the context", "base64 in an error",
	},

	"a plan depends on neither the time nor earlier calls": {"the time in a plan"},
	"a volume's name depends on nothing that may change":   {"the size in a name", "the PV in a name"},
	"two instances get different volumes":                  {"ignores Instance", "joins Instance by a hyphen"},
	"without PerTenant, all tenants get one volume":        {"ignores PerTenant"},
	"a local file system is for one node and one tenant":   {"ext4 on many nodes", "two tenants on ext4"},
	"a verdict tells the planned volume from another": {
		"all is Same", "all is Different", "a verdict ignores Secrets", "a verdict counts access",
	},
	"a plugin gives no plan whose fields the host would drop":      {"ignores Supports"},
	"a plan that reads the volume's context requires that feature": {"does not require the context"},

	"each volume has its own result, in order":             {"results in reverse"},
	"of tenants who race for a volume, one gets it":        {"looks, and then makes"},
	"DeleteVolume removes no other volume":                 {"deletes by prefix"},
	"a volume with another id is not deleted":              {"ignores the id"},
	"a tenant gets a volume without a mark only by Adopt":  {"takes what has no mark", "forgets who adopted"},
	"one volume's bad parameters fail no other":            {"one fails all"},
	"a volume of all tenants is marked too":                {"marks only for a tenant"},
	"DeleteVolume removes, and succeeds on what is absent": {"always says Absent", "always says Deleted"},
	"a volume of all tenants is used as it is, if it has no mark": {
		"refuses what all share", "grows what has no mark", "marks what it adopts",
	},
	"a listing is fresh, and has the volumes that others made": {"lists only its own", "lists from memory"},
	"a volume that was lost is made again, and that is said":   {"replaces in silence"},
	"a volume that Orlop did not make is never deleted": {
		"deletes what has no mark", "an empty UID matches no mark", "marks what it adopts",
	},

	"a volume has at least the capacity, and its real size is reported": {
		"rounds down", "reports no size", "compares before rounding",
	},
	"a volume grows to a larger capacity, once": {
		"never grows", "only claims to grow", "grows by the whole size", "grows only for its first Share",
	},
	"a volume is never shrunk, and says so": {
		"shrinks", "ignores a shrink", "reports the wanted size",
	},
	"a volume is not grown with KeepSize, or for another tenant": {
		"ignores KeepSize", "grows before it looks at the mark",
	},
	"growth that the backend refuses leaves a volume that works": {"a refused resize is an Err", "hides a full pool"},
	"growth whose answer is lost is not repeated":                {"grows from a remembered size"},

	"the same failure has the same text": {"a request id in an error"},
	"a busy volume is InUse, and stays":  {"busy is a Conflict", "deletes what is busy", "lists no use"},
	"an outage is Unavailable, and ends": {
		"an outage is Invalid", "takes an outage for absence", "lists nothing in an outage", "plans with the backend",
	},
	"a creation whose answer is lost leaves one volume": {"repeats a creation", "marks in a second call"},

	"a volume that was made is Created, though the rest fails": {"not Created beside Err"},
}

func TestPlantedBugsAreCaught(t *testing.T) {
	var running sync.WaitGroup // They mostly wait, so the number of CPUs is no limit.
	defer running.Wait()
	for name, bugs := range plantedBugs {
		for _, bug := range bugs {
			running.Go(func() { t.Run(bug, func(t *testing.T) { requireCaught(t, bug, name) }) })
		}
	}
}

func requireCaught(t *testing.T, bug, name string) {
	s := newTestedProvider(newArray(bug))
	require.Empty(t, failures(s.runSuite(t.Context(), providerSuite())))
	alone := volumeSuite()
	alone.checks = append(alone.checks, inventorySuites()[0].checks...)
	if name == secrecy {
		s.runSuite(t.Context(), alone)
		alone = secrecySuite()
	}
	alone.checks = slices.DeleteFunc(alone.checks, func(c check) bool { return c.name != name })

	results := s.runSuite(t.Context(), alone)

	require.Len(t, results, 1)
	require.Error(t, results[0].Err)
	text := results[0].Err.Error()
	assert.False(t, strings.HasPrefix(text, "could not clean up") || strings.HasPrefix(text, "panic"), text)
	assert.NotContains(t, text, arrayPassword)
}
