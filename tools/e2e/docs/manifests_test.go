package docs_test

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"go/ast"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"
	strictyaml "sigs.k8s.io/yaml"

	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

// objectsIn returns the Kubernetes objects among YAML documents. The others, such
// as a chart's values, need only be YAML.
func objectsIn(documents string) ([]*unstructured.Unstructured, error) {
	var objects []*unstructured.Unstructured
	for reader := yaml.NewYAMLReader(bufio.NewReader(strings.NewReader(documents))); ; {
		document, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return objects, nil
		}
		var content any
		if err := cmp.Or(err, strictyaml.UnmarshalStrict(document, &content)); err != nil {
			return nil, err
		}
		if fields, _ := content.(map[string]any); fields["apiVersion"] != nil || fields["kind"] != nil {
			objects = append(objects, &unstructured.Unstructured{Object: fields})
		}
	}
}

// admit has the API server check an object, and store nothing but its namespace.
func admit(ctx context.Context, cluster client.Client, object *unstructured.Unstructured) error {
	namespaced, err := cluster.IsObjectNamespaced(object)
	if err != nil {
		return err
	}
	if namespaced {
		object.SetNamespace(cmp.Or(object.GetNamespace(), "default"))
		namespace := &corev1.Namespace{ObjectMeta: e2e.Named(object.GetNamespace())}
		if err := cluster.Create(ctx, namespace); client.IgnoreAlreadyExists(err) != nil {
			return err
		}
	}
	return client.IgnoreAlreadyExists(cluster.Create(ctx, object, client.DryRunAll, client.FieldValidation("Strict")))
}

func TestTheAPIServerAcceptsTheManifests(t *testing.T) {
	t.Parallel()
	env := e2e.Attach(t, testbed.StartCluster(t, testbed.ClusterOptions{}))
	crds := []string{read(t, "examples/operator/api/v1alpha1/example.orlop.dev_workspaces.yaml")}
	for _, name := range slices.Concat(files(t, "core/api", ".yaml"), files(t, "providers", ".yaml"),
		files(t, "providers", ".json")) {
		if path.Base(path.Dir(name)) == "crds" {
			crds = append(crds, read(t, name))
		}
	}
	env.Apply(strings.Join(crds, "\n---\n"))

	check := func(documents string) (faults []string) {
		objects, err := objectsIn(documents)
		if err != nil {
			return []string{err.Error()}
		}
		for _, object := range objects {
			if err := admit(t.Context(), env.Client, object); err != nil {
				faults = append(faults, fmt.Sprintf("%s %s: %v", object.GetKind(), object.GetName(), err))
			}
		}
		return faults
	}
	const backend = "apiVersion: orlop.dev/v1alpha1\nkind: Backend\nmetadata: {name: b}\n"
	checkPages(t, func(p page) (faults []string) {
		for _, documents := range p.blocksIn("yaml", "yml") {
			faults = append(faults, check(documents)...)
		}
		return faults
	},
		fenced("yaml", backend+"spec: {provider: nfs, secret: {}}"), fenced("yaml", backend+"spec: {}"),
		fenced("yaml", "a: 1\na: 2"), fenced("yaml", "apiVersion: orlop.dev/v1\nkind: Share"),
	)
	for _, name := range files(t, "examples", ".yaml") {
		assert.Empty(t, check(read(t, name)), name)
	}
}

func TestTheDemoAppliesEveryExample(t *testing.T) {
	var applied []string
	inspect(t, []string{"tools/cmd/demo"}, func(_ string, node ast.Node) {
		call, ok := node.(*ast.CallExpr)
		if ok && slices.Contains([]string{"apply", "manifest"}, lastName(call.Fun)) && len(call.Args) > 0 {
			applied = append(applied, literal(call.Args[0]))
		}
	})
	examples, err := fs.ReadDir(checkout(t), "examples/manifests")
	require.NoError(t, err)
	require.NotEmpty(t, examples)
	for _, example := range examples {
		assert.Contains(t, applied, example.Name(), "no step in tools/cmd/demo applies it")
	}
}
