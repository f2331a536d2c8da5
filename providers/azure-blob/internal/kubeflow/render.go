// Package kubeflow renders a KubeflowStorage into Backends and Shares. It reads
// no Profile: those are the Shares' tenants, so a new one renders nothing again.
package kubeflow

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	orlop "github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/providers/azure-blob/api/v1alpha1"
	"github.com/orlop-storage/orlop/providers/azure-blob/internal/config"
	"github.com/orlop-storage/orlop/providers/azure-blob/internal/legacy"
)

// The kinds that the renderer declares.
var (
	SourceKind = provider.Kind{
		APIVersion: v1alpha1.GroupVersion.String(), Kind: "KubeflowStorage", Resource: "kubeflowstorages",
		ClusterScoped: true,
	}
	ProfileKind = provider.Kind{
		APIVersion: "kubeflow.org/v1", Kind: "Profile", Resource: "profiles", ClusterScoped: true,
	}
	BackendKind = provider.Kind{
		APIVersion: orlop.GroupVersion.String(), Kind: "Backend", Resource: "backends", ClusterScoped: true,
	}
	ShareKind = provider.Kind{
		APIVersion: orlop.GroupVersion.String(), Kind: "Share", Resource: "shares", ClusterScoped: true,
	}
	ConfigMapKind = provider.Kind{APIVersion: "v1", Kind: "ConfigMap", Resource: "configmaps"}
	SecretKind    = provider.Kind{APIVersion: "v1", Kind: "Secret", Resource: "secrets"}
)

// site is one rendering under way.
type site struct {
	source v1alpha1.KubeflowStorage
	inputs *provider.Reader
	// err is the first input that could not be decoded.
	err error

	entries []*entry
	// unreadable are the keys that may say more than could be read. What they
	// had granted stays exactly as it is.
	unreadable map[string]bool
	// nameless are the entries whose name is bad, and so says nothing of which
	// Share they had.
	nameless []*entry

	problems, warnings []provider.Notice
}

// Render is [provider.DriverRenderer.Render] for a KubeflowStorage.
func Render(req provider.RenderRequest) (provider.RenderResponse, error) {
	// Orlop remembers that every object is to be released.
	if req.Deleting {
		return provider.RenderResponse{}, nil
	}
	s := &site{inputs: provider.NewReader(req.Inputs), unreadable: map[string]bool{}}
	if err := req.Source.Decode(&s.source); err != nil {
		return provider.RenderResponse{}, err
	}
	if err := s.validate(); err != nil {
		return provider.RenderResponse{}, err
	}
	live := s.liveShares()
	s.readOwn()
	s.readShared()
	if s.inputs.Pending() || s.err != nil {
		return provider.RenderResponse{Needs: s.inputs.Needs()}, s.err
	}
	objects, err := s.objects(live)
	return provider.RenderResponse{
		Needs: s.inputs.Needs(), Objects: objects, Problems: s.problems, Warnings: s.warnings,
	}, err
}

// validate checks what the CRD's schema cannot, or does not in `orlop render`.
func (s *site) validate() error {
	spec := s.source.Spec
	if (config.Backend{Endpoint: spec.Endpoint}).Validate() != nil {
		return provider.Invalidf("spec.endpoint", "must be an http or https URL with no user or query")
	}
	for i, from := range spec.EnvFrom {
		if from.Kind != ConfigMapKind.Kind && from.Kind != SecretKind.Kind {
			return provider.Invalidf(fmt.Sprintf("spec.envFrom[%d].kind", i), "must be ConfigMap or Secret")
		}
	}
	return nil
}

// liveShares lists their names, and then reads each. A listing of whole Shares would have the site
// rendered again at each change to a status, which comes with every tenant.
func (s *site) liveShares() []*orlop.Share {
	listing := provider.Need{Kind: ShareKind, Selector: labelSource + "=" + s.source.Name, Form: provider.FormMetadata}
	var shares []*orlop.Share
	for _, object := range s.inputs.Read(listing).Objects {
		var listed metav1.PartialObjectMetadata
		s.note(object.Decode(&listed))
		share := &orlop.Share{}
		found, err := s.inputs.Get(ShareKind, "", listed.Name, share)
		if s.note(err); found {
			shares = append(shares, share)
		}
	}
	return shares
}

// data returns the keys of a ConfigMap or Secret, and whether it exists.
func (s *site) data(kind provider.Kind, ref v1alpha1.Reference) (map[string][]byte, bool) {
	data := map[string][]byte{}
	var binary map[string][]byte
	var plain map[string]string
	var found bool
	var err error
	if kind == SecretKind {
		var secret corev1.Secret
		found, err = s.inputs.Get(kind, ref.Namespace, ref.Name, &secret)
		binary, plain = secret.Data, secret.StringData
	} else {
		// kubectl puts a file that is not UTF-8 in binaryData.
		var configMap corev1.ConfigMap
		found, err = s.inputs.Get(kind, ref.Namespace, ref.Name, &configMap)
		binary, plain = configMap.BinaryData, configMap.Data
	}
	s.note(err)
	maps.Copy(data, binary)
	for key, value := range plain {
		data[key] = []byte(value)
	}
	return data, found
}

func (s *site) note(err error) {
	if s.err == nil {
		s.err = err
	}
}

func (s *site) problem(reason, format string, args ...any) {
	s.problems = appendOnce(s.problems, provider.Notice{Reason: reason, Message: fmt.Sprintf(format, args...)})
}

func (s *site) warn(reason, format string, args ...any) {
	s.warnings = appendOnce(s.warnings, provider.Notice{Reason: reason, Message: fmt.Sprintf(format, args...)})
}

func appendOnce(notices []provider.Notice, notice provider.Notice) []provider.Notice {
	if slices.Contains(notices, notice) {
		return notices
	}
	return append(notices, notice)
}

// input is one key of a ConfigMap.
type input struct {
	configMap v1alpha1.Reference
	key       string
}

func (in input) at(position legacy.Position) string {
	if in.configMap.Name == "" {
		return "the built-in " + in.key
	}
	return fmt.Sprintf("ConfigMap %s/%s, key %s, %s", in.configMap.Namespace, in.configMap.Name, in.key, position)
}

func (s *site) reportFaults(in input, faults []legacy.Fault) {
	for _, fault := range faults {
		s.unreadable[in.key] = true
		s.problem(v1alpha1.ReasonInputUnreadable, "%s: %s; what this key had granted stays as it is",
			in.at(fault.At), fault.Message)
	}
}
