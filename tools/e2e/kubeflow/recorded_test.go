package kubeflow_test

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

// A recording's comments say which Secrets there were, and which containers came of it.
var (
	secretComment    = regexp.MustCompile(`(?m)^# Secret \S+/(\S+) holds azurestorageaccountname: (\S+)$`)
	containerComment = regexp.MustCompile(`(?m)^#\s+(\w+/\S+)$`)
)

// adoptions finds the objects that a plan would adopt.
var adoptions = regexp.MustCompile(`(?im)^.*adopt.*PersistentVolume.*$`)

// recording is a site, and what the former controller made of it.
type recording struct{ dir, input, expected string }

func eachRecording(t *testing.T, test func(*testing.T, recording)) {
	dirs, err := filepath.Glob(filepath.Join(testbed.SharedPath(t, "reference", "azure-blob", "cases"), "*"))
	require.NoError(t, err)
	require.NotEmpty(t, dirs)
	for _, dir := range dirs {
		t.Run(filepath.Base(dir), func(t *testing.T) {
			input, err := os.ReadFile(filepath.Join(dir, "input.yaml"))
			require.NoError(t, err)
			expected, err := os.ReadFile(filepath.Join(dir, "expected.yaml"))
			require.NoError(t, err)
			test(t, recording{dir: dir, input: string(input), expected: string(expected)})
		})
	}
}

func (r recording) hasInstances() bool { return strings.Contains(r.input, "name: blob-csi-config") }

func withoutMarks(set map[string]string) map[string]string {
	maps.DeleteFunc(set, func(key, _ string) bool { return strings.HasPrefix(key, "orlop.dev/") })
	if len(set) == 0 {
		return nil
	}
	return set
}

// pairs returns the PVs and PVCs among objects, without Orlop's marks.
func pairs(objects []*unstructured.Unstructured) map[string]map[string]any {
	byName := map[string]map[string]any{}
	for _, object := range objects {
		if strings.HasPrefix(object.GetKind(), "PersistentVolume") {
			object.SetLabels(withoutMarks(object.GetLabels()))
			object.SetAnnotations(withoutMarks(object.GetAnnotations()))
			byName[nameOf(object)] = object.Object
		}
	}
	return byName
}

func TestRenderMatchesTheRecordings(t *testing.T) {
	eachRecording(t, func(t *testing.T, r recording) {
		file := testbed.WriteFile(t, t.TempDir(), "source.yaml", []byte(sourceYAML(r.hasInstances(), nil)))
		rendered := cli(t).For(t).MustOrlop("render", "-f", filepath.Join(r.dir, "input.yaml"), "-f", file)
		assert.Equal(t, pairs(e2e.Decode(t, r.expected)), pairs(e2e.Decode(t, rendered)))
	})
}

var cli = e2e.Once(func(t testbed.T) *e2e.CLI { return e2e.BuildCLI(t, "azure-blob") })

// replay puts a recording on the cluster, but for its containers.
func replay(t *testing.T, r recording) (c *cluster, accounts []string) {
	secrets := secretComment.FindAllStringSubmatch(r.input, -1)
	for _, secret := range secrets {
		accounts = append(accounts, secret[2])
	}
	c = newCluster(t, accounts...)
	for _, secret := range secrets {
		c.addSecret(secret[1], secret[2])
	}
	owners := map[string]types.UID{}
	for _, object := range e2e.Decode(t, r.input) {
		if object.GetKind() == "Profile" {
			owners[object.GetName()] = c.addProfile(object.GetName()).GetUID()
		} else {
			c.Create(object)
		}
	}
	for _, object := range e2e.Decode(t, r.expected) {
		references := object.GetOwnerReferences()
		references[0].UID = owners[references[0].Name]
		object.SetOwnerReferences(references)
		c.createAsFormer(object)
		if ref, found, _ := unstructured.NestedStringMap(object.Object, "spec", "csi", "nodeStageSecretRef"); found {
			c.addPrincipal(ref["namespace"], ref["name"])
		}
	}
	c.waitAllBound()
	return c, accounts
}

// essentials reads what adoption must not change of the recorded objects.
func (c *cluster) essentials(r recording) map[string][]any {
	all := map[string][]any{}
	for _, object := range e2e.Decode(c.t, r.expected) {
		c.Get(object)
		all[nameOf(object)] = []any{
			object.GetUID(), object.Object["spec"], object.GetOwnerReferences(), withoutMarks(object.GetLabels()),
		}
	}
	return all
}

func TestRecordedSitesAreAdoptedAsTheyAre(t *testing.T) {
	eachRecording(t, func(t *testing.T, r recording) {
		c, accounts := replay(t, r)
		before, uids := c.essentials(r), c.uids()
		source := sourceYAML(r.hasInstances(), c.storage)

		mark := c.Mark()
		planned := c.plan(source)
		require.Equal(t, 1, planned.Code, "%s%s", planned.Stdout, planned.Stderr)
		assert.False(t, slices.ContainsFunc(c.Cluster.Audit(t, mark), testbed.Request.IsWrite), "plan writes nothing")
		assert.Len(t, adoptions.FindAllString(planned.Stdout, -1), len(before), planned.Stdout)

		host := c.StartHost(e2e.HostOptions{})
		c.Apply(source)
		c.waitServed()
		host.WaitIdle()
		assert.Equal(t, before, c.essentials(r))
		assert.Equal(t, uids, c.uids())

		var want, have []string
		for _, match := range containerComment.FindAllStringSubmatch(r.expected, -1) {
			want = append(want, match[1])
		}
		for _, account := range accounts {
			for _, name := range c.storage.Containers(t, account) {
				have = append(have, account+"/"+name)
			}
		}
		assert.ElementsMatch(t, want, have)

		planned = c.plan(source)
		assert.Zero(t, planned.Code, "%s%s", planned.Stdout, planned.Stderr)
	})
}
