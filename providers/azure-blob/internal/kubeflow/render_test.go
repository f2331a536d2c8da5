package kubeflow

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	orlop "github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/providers/azure-blob/internal/plan"
)

func TestMountsAreTheFormerControllers(t *testing.T) {
	c := newCluster(t)
	c.setOwn(instance("home", "keys/ops/ignored", false))
	c.setShared(internalKey,
		`{"bucketName": "maps/x", "pvName": "maps", "subfolder": "north/", "readers": ["q"], "spn": "geo-sp"}`)
	require.Empty(t, c.sync())
	assert.Empty(t, c.last.Warnings)

	assert.Equal(t, map[string]provider.Mount{
		"q-home": {
			Driver: plan.Driver, Handle: "q-home", Options: mountOptions,
			Attributes:      map[string]string{"containerName": "qaa"},
			NodeStageSecret: provider.SecretRef{Namespace: "ops", Name: "keys"},
		},
		"q-fdi-unclassified-maps": {
			Driver: plan.Driver, Handle: "q-fdi-unclassified-maps",
			Options:         slices.Concat(mountOptions, []string{"-o ro", "--subdirectory=north/", "--use-adls=true"}),
			NodeStageSecret: provider.SecretRef{Namespace: "csi", Name: "geo-sp-secret"},
			Attributes: map[string]string{
				"containerName": "maps", "storageAccount": "inside", "resourceGroup": "group", "protocol": "fuse2",
				"AzureStorageAuthType": "spn", "AzureStorageSPNClientId": "geo-client",
				"AzureStorageSPNTenantId": "entra",
			},
		},
	}, c.mounts("q"))
	shared := c.shares["aaw-fdi-unclassified-maps"].Spec
	assert.Equal(t, "fdi-maps-unclassified", shared.ClaimName)
	assert.Equal(t, "4T", shared.Capacity.String())
	assert.Equal(t, orlop.PodPolicyDelete, shared.Revocation)
	assert.Empty(t, shared.Demotion)
	assert.Nil(t, c.backends[shared.Backend].Spec.SecretRef)
}

func TestBuiltInEntries(t *testing.T) {
	c := newCluster(t)
	c.spec.InstancesFrom = nil
	require.Empty(t, c.sync())
	assert.Empty(t, c.last.Warnings)
	assert.ElementsMatch(t, []string{
		"ann-standard", "ann-aaw-unclassified-ro", "ann-aaw-protected-b",
	}, slices.Collect(maps.Keys(c.mounts("ann"))))
}

func servedSite(t *testing.T) *cluster {
	c := newCluster(t)
	c.setOwn(instance("home", "keys", false), instance("view", "keys", true))
	c.setShared(internalKey, bucket("maps", "maps", "ann", "bob"), bucket("soil", "soil", "ann"))
	c.setShared(externalKey, bucket("tide", "tide", "ann"))
	require.Empty(t, c.sync())
	return c
}

func TestBadInputKeepsWhatItHadGranted(t *testing.T) {
	edit := func(name, key, old, with string) func(*cluster) {
		return func(c *cluster) { c.data[name][key] = strings.Replace(c.data[name][key], old, with, 1) }
	}
	for want, spoil := range map[string]func(*cluster){
		"InputUnreadable: ConfigMap site/shared, key " + internalKey + ", line 4, column 1": edit("shared",
			internalKey, "\n]", ",\n]"),
		"line 3, column 53: readers is a string": edit("shared",
			internalKey, `["ann"]`, `"ann"`),
		"ConfigMap site/own, key instances.json, line 2": edit("own",
			instancesKey, "true", `"yes"`),
		"InputMissing: ConfigMap site/shared does not exist": func(c *cluster) {
			delete(c.data, "shared")
		},
		"InputMissing: ConfigMap site/own does not exist": func(c *cluster) {
			delete(c.data, "own")
		},
		"ConfigMap site/own has no key instances.json": func(c *cluster) {
			clear(
				c.data["own"])
		},
		"Secret site/env, of spec.envFrom, does not exist": func(c *cluster) {
			delete(c.data, "env")
		},
		"does not set GEO_SP_AZURE_STORAGE_SPN_CLIENTID": func(c *cluster) {
			delete(c.data["env"], "GEO_SP_AZURE_STORAGE_SPN_CLIENTID")
		},
		"BLOB_CSI_FDI_UNCLASS_PV_STORAGE_CAP is not a number": edit("env",
			"BLOB_CSI_FDI_UNCLASS_PV_STORAGE_CAP", "4", "four"),
		`owner is "aaw"`:                  edit("own", instancesKey, "AAW", "aaw"),
		`capacity "0"`:                    edit("own", instancesKey, "2", "0"),
		`secretRef "my keys"`:             edit("own", instancesKey, "keys", "my keys"),
		`"Home" cannot be a claim's name`: edit("own", instancesKey, "home", "Home"),
		`"fdi--unclassified" cannot be a claim's name`: edit("shared", internalKey,
			"pvName", "pvNmae"),
		`subfolder "../x" holds ".."`: edit("shared", internalKey, `"spn"`,
			`"subfolder": "../x", "spn"`),
		`bucketName "maps --tmp-path=" is not a container`: edit("shared", internalKey, "maps",
			"maps --tmp-path="),
		`EntryConflict: ConfigMap site/own, key instances.json, line 3`: func(c *cluster) {
			c.data["own"][instancesKey] += instance("home", "other", false)
		},
	} {
		t.Run(want, func(t *testing.T) {
			c := servedSite(t)
			shares, backends := c.shares, c.backends
			spoil(c)
			for range 2 {
				assert.Contains(t, c.sync(), want)
				assert.Equal(t, shares, c.shares)
				assert.Equal(t, backends, c.backends)
			}
		})
	}
}

func TestOtherKeysAreServedMeanwhile(t *testing.T) {
	c := servedSite(t)
	c.data["shared"][internalKey] += ","
	c.setShared(externalKey, bucket("wind", "wind", "ann"))
	require.Contains(t, c.sync(), "InputUnreadable")
	assert.Contains(t, c.mounts("ann"), "ann-fdi-unclassified-wind")
	assert.NotContains(t, c.mounts("ann"), "ann-fdi-unclassified-tide")
}

func TestAKeyWithAWrongTypeGrantsButNeverWithdraws(t *testing.T) {
	c := servedSite(t)
	c.setShared(internalKey, bucket("maps", "maps", "ann", "cat"), `{"pvName": "soil", "readers": "ann"}`)
	require.Contains(t, c.sync(), "InputUnreadable")
	assert.Equal(t, []string{"ann", "bob", "cat"}, c.shares["aaw-fdi-unclassified-maps"].Spec.Readers.Namespaces)
	assert.Contains(t, c.mounts("ann"), "ann-fdi-unclassified-soil")
}

func TestABadEntryDoesNotStopARemoval(t *testing.T) {
	c := servedSite(t)
	c.setShared(internalKey, bucket("Mixed", "mixed", "ann"), bucket("maps", "maps", "bob"))
	require.Contains(t, c.sync(), "EntryInvalid")
	assert.ElementsMatch(t, []string{
		"ann-home", "ann-view", "ann-fdi-unclassified-tide",
	}, slices.Collect(maps.Keys(c.mounts("ann"))))
}

func TestAnEntryWithoutANameKeepsOnlyWhatCouldBeItsOwn(t *testing.T) {
	const soil = "aaw-fdi-unclassified-soil"
	for name, tc := range map[string]struct {
		entries []string
		kept    bool
	}{
		"it has the Share's container":   {[]string{bucket("my soil", "soil", "ann")}, true},
		"it has no container":            {[]string{bucket("my soil", "", "ann")}, true},
		"it has another container":       {[]string{bucket("my wind", "wind", "ann")}, false},
		"the Share's entry names no one": {[]string{bucket("my soil", "soil", "ann"), bucket("soil", "soil")}, false},
		"the key has a wrong type as well": {
			[]string{bucket("my wind", "wind", "ann"), bucket("soil", "soil"), "7"}, true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := servedSite(t)
			want := maps.Clone(c.shares)
			if !tc.kept {
				delete(want, soil)
			}
			c.setShared(internalKey, append(tc.entries, bucket("maps", "maps", "ann", "bob"))...)
			require.Contains(t, c.sync(), "EntryInvalid")
			assert.Equal(t, want, c.shares)
		})
	}
}

func TestASubfolderOfOneSlashIsPassedOn(t *testing.T) {
	c := newCluster(t)
	c.setShared(internalKey,
		`{"bucketName": "maps", "pvName": "maps", "subfolder": "/", "readers": ["ann"], "spn": "geo-sp"}`)
	require.Empty(t, c.sync())
	assert.Contains(t, c.mounts("ann")["ann-fdi-unclassified-maps"].Options, "--subdirectory=/")
}

func TestWarnings(t *testing.T) {
	for want, entry := range map[string]string{
		`TenantInvalid: ConfigMap site/shared, key ` + internalKey +
			`, line 2, column 1, entry "maps": "ann, bob"`: bucket("maps", "maps", "ann, bob", "cat"),
		"cat is in writers only": `{"bucketName": "maps", "pvName": "maps", "writers": ["cat"], "spn": "geo-sp"}`,
		"has a dot or over 63":   bucket("maps.v2", "maps", "cat"),
		"BucketNameInvalid":      bucket("maps", "Maps", "cat"),
	} {
		c := newCluster(t)
		c.setShared(internalKey, entry, `{"pvName": "grants-nothing", "spn": "unknown"}`)
		require.Empty(t, c.sync())
		assert.Contains(t, text(c.last.Warnings), want)
		assert.Len(t, c.mounts("cat"), 1)
		assert.Empty(t, c.mounts("ann"))
	}
}

func TestAMisspeltKeyThatWidensAccessIsNamed(t *testing.T) {
	c := newCluster(t)
	with := func(keys string) string { return strings.Replace(bucket("maps", "maps", "ann"), "{", "{"+keys, 1) }
	c.setOwn(strings.Replace(instance("view", "keys", true), "readOnly", "read_only", 1))
	c.setShared(internalKey, with(`"sub-folder": "north", `))
	require.Empty(t, c.sync())
	assert.Contains(t, text(c.last.Warnings), `key "read_only" is ignored, so the volume is writable`)
	assert.Contains(t, text(c.last.Warnings), `key "sub-folder" is ignored, so the whole container is granted`)

	c.setOwn()
	for _, keys := range []string{`"comment": "", `, `"subject": "", "SubFolder": "", `} {
		c.setShared(internalKey, with(keys))
		require.Empty(t, c.sync())
		assert.Empty(t, c.last.Warnings, keys)
	}
}

func TestAViewNeedsAWriterOnItsAccount(t *testing.T) {
	c := newCluster(t)
	c.setOwn(instance("home", "rw", false), instance("view", "ro", true))
	c.data["rw"], c.data["ro"] = map[string]string{
		"azurestorageaccountname": "one",
	}, map[string]string{"azurestorageaccountname": "two"}
	require.Empty(t, c.sync())
	assert.Contains(t, text(c.last.Warnings), "no writable entry uses the account of Secret azure-blob-csi-system/ro")

	c.data["ro"]["azurestorageaccountname"] = "one"
	require.Empty(t, c.sync())
	assert.Empty(t, c.last.Warnings)
}

func TestEntriesOfOneNameKeepTheirShares(t *testing.T) {
	const second = "aaw-fdi-unclassified-maps.2"
	c := newCluster(t)
	c.setShared(internalKey, bucket("maps", "north", "ann"))
	c.setShared(externalKey, bucket("maps", "south", "bob"))
	require.Empty(t, c.sync())
	bobs := c.shares[second]

	c.setShared(internalKey, bucket("maps", "north", "ann", "bob"))
	assert.Contains(t, c.sync(), "PV bob-fdi-unclassified-maps is taken by ConfigMap site/shared, key "+externalKey)
	assert.Equal(t, "south", c.mounts("bob")["bob-fdi-unclassified-maps"].Attributes["containerName"])

	c.setShared(internalKey)
	require.Empty(t, c.sync())
	assert.Equal(t, map[string]orlop.Share{second: bobs}, c.shares)
}

func TestDeletionNeedsNoInput(t *testing.T) {
	assert.Zero(t, servedSite(t).render(true))
}

// Through any edits, readable or not, no tenant has two Shares for one PV, and
// a second rendering changes nothing.
func TestEditsNeverMakeSharesFight(t *testing.T) {
	tenants := []string{"ann", "bob", "cat"}
	entry := rapid.Custom(func(t *rapid.T) string {
		return bucket(
			rapid.SampledFrom([]string{"maps", "maps", "soil", "Maps"}).Draw(t, "pvName"),
			rapid.SampledFrom([]string{"north", "south"}).Draw(t, "container"),
			rapid.SliceOfN(rapid.SampledFrom(tenants), 0, 3).Draw(t, "readers")...,
		)
	})
	rapid.Check(t, func(t *rapid.T) {
		c := newCluster(t)
		for range 5 {
			key := rapid.SampledFrom([]string{internalKey, externalKey}).Draw(t, "key")
			entries := rapid.SliceOfN(entry, 0, 3).Draw(t, "entries")
			c.setShared(key, append(entries, rapid.SampledFrom([]string{"null", "null", "7", ","}).Draw(t, "last"))...)
			c.sync()
			settled := c.shares
			for _, tenant := range tenants {
				for name, mount := range c.mounts(tenant) {
					require.Equal(t, name, mount.Handle)
				}
			}
			c.sync()
			require.Equal(t, settled, c.shares)
		}
	})
}
