package providertest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"
	strictjson "sigs.k8s.io/json"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/quantity"
	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/core/textfile"
)

// Fixture is what the suites need to know of a provider and its backend. Fill in
// the parts for what the provider serves, or use [ParseFixture].
type Fixture struct {
	// Only limits the suites. By default, all that the provider serves is checked.
	Only []provider.Capability
	// Namespace is the host's, "orlop-system" by default.
	Namespace string
	// Settings stands for the host's environment. The provider gets those of
	// them that it declares.
	Settings map[string]string
	// Timeout bounds each check. The default is 2 minutes.
	Timeout time.Duration

	// Backend holds volumes, and archives unless ArchiveBackend has a name.
	Backend        provider.Backend
	ArchiveBackend provider.Backend
	// Parameters are those of a Share whose volumes the provider makes, and names
	// after the Share.
	Parameters provider.Config

	// Host is a node that is not yet defined on the first array that its plan
	// leads to. Its Inputs are found among Objects.
	Host provider.PlanHostRequest

	// Objects stand for the cluster. Those of a source kind are rendered, and must
	// render without an error. All of them serve as inputs.
	Objects []provider.Object

	// WrongCredentials are well formed, and refused by the backend or array. A
	// suite tries them three times at most. Without them, that check is skipped.
	WrongCredentials provider.Credentials

	// Hooks change the backend directly, as its administrator would.
	Hooks Hooks
}

const (
	defaultNamespace = "orlop-system"
	wrongSecretName  = "wrong-credentials"
)

// ParseFixture makes a fixture from the YAML documents that a user of the
// provider would apply:
//
//   - A Share gives Parameters and names Backend. Another Backend is the
//     ArchiveBackend. Their Secrets must be there too.
//   - A HostPolicy, a Node, its NodeInitiators if any, and the Secrets that no
//     Backend names make up Host.
//   - A Secret named wrong-credentials holds WrongCredentials.
//   - Every document is among Objects.
func ParseFixture(documents []byte) (Fixture, error) {
	var found fixtureObjects
	if err := found.parse(documents); err != nil {
		return Fixture{}, err
	}
	fixture := Fixture{Objects: found.all}
	if secret, ok := found.takeSecret(func(s provider.SecretRef) bool { return s.Name == wrongSecretName }); ok {
		fixture.WrongCredentials = secret.Credentials
	}
	if err := found.fillBackends(&fixture); err != nil {
		return Fixture{}, err
	}
	found.fillHost(&fixture.Host)
	return fixture, nil
}

// fixtureObjects is a fixture's documents, sorted by what they are for.
type fixtureObjects struct {
	all, nodes []provider.Object
	secrets    []provider.ArraySecret
	// taken are the Secrets that have a use other than to name an array.
	taken      []provider.SecretRef
	backends   []v1alpha1.Backend
	shares     []v1alpha1.Share
	policies   []v1alpha1.HostPolicy
	initiators []v1alpha1.NodeInitiators
}

func (k *fixtureObjects) parse(documents []byte) error {
	text, err := textfile.Decode(documents)
	if err != nil {
		return err
	}
	decoder := yaml.NewYAMLToJSONDecoder(bytes.NewReader(text))
	for number := 1; ; number++ {
		var document json.RawMessage
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil && len(document) > 0 && string(document) != "null" {
			err = k.add(provider.Object(document))
		}
		if err != nil {
			return fmt.Errorf("document %d: %w", number, err)
		}
	}
}

func (k *fixtureObjects) add(object provider.Object) error {
	var meta metav1.PartialObjectMetadata
	if object.Decode(&meta) != nil || meta.APIVersion == "" || meta.Kind == "" || meta.Name == "" {
		return errors.New("it is not an object with an apiVersion, a kind and a name")
	}
	k.all = append(k.all, object)
	switch meta.GroupVersionKind() {
	case corev1.SchemeGroupVersion.WithKind("Node"):
		k.nodes = append(k.nodes, object)
	case corev1.SchemeGroupVersion.WithKind("Secret"):
		secret, err := decodeSecret(object)
		k.secrets = append(k.secrets, secret)
		return err
	case v1alpha1.GroupVersion.WithKind("Backend"):
		return appendStrictly(&k.backends, object)
	case v1alpha1.GroupVersion.WithKind("Share"):
		return appendStrictly(&k.shares, object)
	case v1alpha1.GroupVersion.WithKind("HostPolicy"):
		return appendStrictly(&k.policies, object)
	case v1alpha1.GroupVersion.WithKind("NodeInitiators"):
		return appendStrictly(&k.initiators, object)
	}
	return nil
}

func appendStrictly[T any](list *[]T, object provider.Object) error {
	var item T
	if err := quantity.CheckJSON(object, &item); err != nil {
		return err
	}
	unknown, err := strictjson.UnmarshalStrict(object, &item)
	*list = append(*list, item)
	return errors.Join(append(unknown, err)...)
}

func decodeSecret(object provider.Object) (provider.ArraySecret, error) {
	var secret corev1.Secret
	if err := object.Decode(&secret); err != nil {
		return provider.ArraySecret{}, err
	}
	credentials := provider.Credentials{}
	for key, value := range secret.Data {
		credentials[key] = string(value)
	}
	maps.Copy(credentials, secret.StringData)
	ref := provider.SecretRef{Namespace: cmp.Or(secret.Namespace, defaultNamespace), Name: secret.Name}
	return provider.ArraySecret{Secret: ref, Credentials: credentials}, nil
}

func (k *fixtureObjects) takeSecret(matches func(provider.SecretRef) bool) (provider.ArraySecret, bool) {
	for _, secret := range k.secrets {
		if matches(secret.Secret) {
			k.taken = append(k.taken, secret.Secret)
			return secret, true
		}
	}
	return provider.ArraySecret{}, false
}

func (k *fixtureObjects) fillBackends(fixture *Fixture) error {
	for _, object := range k.backends {
		backend := provider.Backend{Name: object.Name, Config: configOf(object.Spec.Config)}
		if ref := object.Spec.SecretRef; ref != nil {
			backend.Secret = provider.SecretRef{Namespace: ref.Namespace, Name: ref.Name}
			secret, ok := k.takeSecret(func(s provider.SecretRef) bool { return s == backend.Secret })
			if !ok {
				return fmt.Errorf("the Secret %s of Backend %s is not among the documents",
					backend.Secret, backend.Name)
			}
			backend.Credentials = secret.Credentials
		}
		if fixture.Backend.Name == "" && (len(k.shares) == 0 || k.shares[0].Spec.Backend == backend.Name) {
			fixture.Backend = backend
		} else {
			fixture.ArchiveBackend = backend
		}
	}
	if len(k.shares) == 0 {
		return nil
	}
	share := k.shares[0]
	if fixture.Backend.Name == "" {
		return fmt.Errorf("the Backend %s of Share %s is not among the documents", share.Spec.Backend, share.Name)
	}
	fixture.Parameters = configOf(share.Spec.Parameters)
	return nil
}

func (k *fixtureObjects) fillHost(host *provider.PlanHostRequest) {
	if len(k.policies) == 0 || len(k.nodes) == 0 {
		return
	}
	policy := k.policies[0]
	host.Node = k.nodes[0]
	host.Policy = provider.HostPolicy{
		Name: policy.Name, Prefix: policy.Spec.Prefix,
		Connectivity: provider.Connectivity(policy.Spec.Connectivity), Config: configOf(policy.Spec.Config),
	}
	host.Secrets = slices.DeleteFunc(k.secrets, func(s provider.ArraySecret) bool {
		return slices.Contains(k.taken, s.Secret)
	})
	if len(k.initiators) > 0 {
		ports := k.initiators[0].Spec
		host.Agent = &provider.Initiators{IQNs: ports.IQNs, WWPNs: ports.WWPNs, NQNs: ports.NQNs}
	}
}

func configOf(raw *runtime.RawExtension) provider.Config {
	if raw == nil {
		return nil
	}
	return raw.Raw
}
