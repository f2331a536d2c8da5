// Command orlop-provider-bundle is a renderer for tests. Its sources list the very
// objects that they stand for, and it keeps volumes in memory.
package main

import (
	"context"
	_ "embed"
	"encoding/base64"
	"encoding/json"
	"strings"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/orlop-storage/orlop/core/plugin"
	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/core/provider/memprovider"
)

//go:embed crd.yaml
var crd []byte

// releaseSetting replaces $RELEASE in objects, as a certificate's bundle does $CA.
const releaseSetting = "BUNDLE_RELEASE"

var configMaps = provider.Kind{APIVersion: "v1", Kind: "ConfigMap", Resource: "configmaps"}

type bundler struct {
	provider.VolumeProvisioner
	release atomic.Value
}

var _ provider.Configurer = (*bundler)(nil)

func main() { plugin.Serve(&bundler{VolumeProvisioner: memprovider.New(memprovider.Options{})}) }

func (*bundler) Describe(context.Context, provider.DescribeRequest) (provider.Description, error) {
	definition, err := yaml.YAMLToJSON(crd)
	return provider.Description{
		Name:     "bundle",
		Version:  "devel",
		Serves:   []provider.Capability{provider.ServesDrivers, provider.ServesVolumes},
		Settings: []provider.Setting{{Name: releaseSetting}},
		Sources: []provider.SourceKind{
			{
				Kind:           provider.Kind{APIVersion: "test.orlop.dev/v1", Kind: "Bundle", Resource: "bundles"},
				FormerManagers: []string{"manager"},
			},
			// Someone else ships this one's CRD.
			{
				Kind:          provider.Kind{APIVersion: "old.example.test/v2", Kind: "Relic", Resource: "relics"},
				OlderVersions: []string{"v1"},
			},
		},
		Writes: []provider.Kind{
			configMaps,
			{APIVersion: "v1", Kind: "Secret", Resource: "secrets"},
			{APIVersion: "v1", Kind: "Service", Resource: "services"},
			{APIVersion: "apps/v1", Kind: "Deployment", Resource: "deployments"},
			{APIVersion: "apps/v1", Kind: "DaemonSet", Resource: "daemonsets"},
			{APIVersion: "storage.k8s.io/v1", Kind: "CSIDriver", Resource: "csidrivers", ClusterScoped: true},
			{APIVersion: "orlop.dev/v1alpha1", Kind: "Backend", Resource: "backends", ClusterScoped: true},
			{APIVersion: "orlop.dev/v1alpha1", Kind: "Share", Resource: "shares", ClusterScoped: true},
			{APIVersion: "late.example.test/v1", Kind: "Gadget", Resource: "gadgets"},
		},
		Tenants: []provider.Kind{
			{APIVersion: "people.example.test/v1", Kind: "Team", Resource: "teams", ClusterScoped: true},
		},
		CRDs: []provider.Object{definition},
	}, err
}

func (b *bundler) Configure(_ context.Context, req provider.ConfigureRequest) (provider.ConfigureResponse, error) {
	b.release.Store(req.Settings[releaseSetting])
	return provider.ConfigureResponse{}, nil
}

type source struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Objects []entry `json:"objects"`
		// From names a ConfigMap whose key "objects" lists more.
		From         *provider.SecretRef       `json:"from"`
		Certificate  *provider.CertificateNeed `json:"certificate"`
		Warnings     []provider.Notice         `json:"warnings"`
		HoldDeletion string                    `json:"holdDeletion"`
	} `json:"spec"`
}

type entry struct {
	provider.Rendered
	Object json.RawMessage `json:"object"`
}

func (b *bundler) Render(_ context.Context, req provider.RenderRequest) (provider.RenderResponse, error) {
	var bundle source
	if err := json.Unmarshal(req.Source, &bundle); err != nil {
		return provider.RenderResponse{}, err
	}
	reader, spec := provider.NewReader(req.Inputs), bundle.Spec
	if spec.From != nil && !req.Deleting {
		more, err := readEntries(reader, *spec.From)
		if err != nil {
			return provider.RenderResponse{}, err
		}
		spec.Objects = append(spec.Objects, more...)
	}
	var authority string
	if req.Certificate != nil {
		authority = base64.StdEncoding.EncodeToString(req.Certificate.CABundle)
	}
	expand := strings.NewReplacer("$RELEASE", b.release.Load().(string), "$CA", authority)
	response := provider.RenderResponse{
		Needs: reader.Needs(), Certificate: spec.Certificate, Warnings: spec.Warnings, HoldDeletion: spec.HoldDeletion,
	}
	for _, listed := range spec.Objects {
		listed.Rendered.Object = provider.Object(expand.Replace(string(listed.Object)))
		response.Objects = append(response.Objects, listed.Rendered)
	}
	return response, nil
}

func readEntries(reader *provider.Reader, from provider.SecretRef) ([]entry, error) {
	var input struct {
		Data map[string]string `json:"data"`
	}
	found, err := reader.Get(configMaps, from.Namespace, from.Name, &input)
	if err != nil || reader.Pending() {
		return nil, err
	}
	if !found {
		return nil, provider.Errorf(provider.CodeNotFound, "ConfigMap %s does not exist", from)
	}
	var entries []entry
	if err := yaml.Unmarshal([]byte(input.Data["objects"]), &entries); err != nil {
		return nil, provider.Errorf(provider.CodeInvalid, "ConfigMap %s: %v", from, err)
	}
	return entries, nil
}
