package kubeflow

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	orlop "github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/providers/azure-blob/api/v1alpha1"
	"github.com/orlop-storage/orlop/providers/azure-blob/internal/config"
	"github.com/orlop-storage/orlop/providers/azure-blob/internal/legacy"
	"github.com/orlop-storage/orlop/providers/azure-blob/internal/plan"
)

const (
	instancesKey    = "instances.json"
	secretNamespace = "azure-blob-csi-system"
	onlyOwner       = "AAW"
	unclassified    = "unclassified"
	protectedB      = "protected-b"
)

// builtIn is what a site without an instances.json has.
var builtIn = []legacy.Instance{
	{Name: "standard", Classification: unclassified, SecretRef: "azure-secret", Capacity: "10", Owner: onlyOwner},
	{
		Name: "aaw-unclassified-ro", Classification: protectedB, SecretRef: "azure-secret", Capacity: "10",
		Owner: onlyOwner, ReadOnly: true,
	},
	{
		Name: "aaw-protected-b", Classification: protectedB, SecretRef: "aawdevcc00samgprotb", Capacity: "10",
		Owner: onlyOwner,
	},
}

// readOwn adds the volumes that every Profile gets.
func (s *site) readOwn() {
	in, instances := input{key: instancesKey}, builtIn
	if from := s.source.Spec.InstancesFrom; from != nil {
		in.configMap = *from
		instances = s.readInstances(in)
	}
	for _, instance := range instances {
		s.add(s.ownEntry(in, instance))
	}
	if !s.unreadable[instancesKey] {
		s.checkViews()
	}
}

func (s *site) readInstances(in input) []legacy.Instance {
	data, found := s.data(ConfigMapKind, in.configMap)
	text, hasKey := data[in.key]
	if !hasKey {
		lack := "does not exist"
		if found {
			lack = "has no key " + in.key
		}
		s.unreadable[in.key] = true
		s.problem(v1alpha1.ReasonInputMissing, "ConfigMap %s/%s %s; the Profiles' own volumes stay as they are",
			in.configMap.Namespace, in.configMap.Name, lack)
		return nil
	}
	file := legacy.Instances(text)
	s.reportFaults(in, file.Faults)
	return file.Entries
}

func (s *site) ownEntry(in input, instance legacy.Instance) (*entry, error) {
	secret := parseSecretRef(instance.SecretRef)
	capacity, hasCapacity := legacy.Capacity(instance.Capacity)
	e := &entry{
		key:    in.key,
		where:  fmt.Sprintf("%s, entry %q", in.at(instance.At), instance.Name),
		volume: strings.ToLower(instance.Name), claim: instance.Name,
		classification: instance.Classification, capacity: capacity,
		everyone: true, readOnly: instance.ReadOnly,
		// A read-only entry is a view of the container that a writable one makes.
		parameters: plan.Parameters{
			ContainerNaming: plan.NamingKubeflow, Protocol: plan.ProtocolFuse, Existing: instance.ReadOnly,
		},
		backend: backend{
			name:   s.backendName(secret.Name, "secret", secret.Namespace, secret.Name),
			secret: &orlop.SecretReference{Namespace: secret.Namespace, Name: secret.Name},
			config: config.Backend{Endpoint: s.source.Spec.Endpoint},
		},
	}
	if instance.Misspelt != "" {
		s.warn(v1alpha1.ReasonKeyMisspelt, "%s: key %q is ignored, so the volume is writable; write readOnly",
			e.where, instance.Misspelt)
	}
	switch {
	case instance.Owner != onlyOwner:
		return e, fmt.Errorf("owner is %q, but must be %s", instance.Owner, onlyOwner)
	case !secret.IsValid():
		return e, fmt.Errorf("secretRef %q is not a Secret's name, or name/namespace", instance.SecretRef)
	case !hasCapacity:
		return e, fmt.Errorf("capacity %q is not a number of terabytes above zero", instance.Capacity)
	}
	return e, nil
}

func parseSecretRef(text string) config.SecretRef {
	name, rest, _ := strings.Cut(text, "/")
	namespace, _, _ := strings.Cut(rest, "/")
	return config.SecretRef{
		Name: strings.TrimSpace(name), Namespace: cmp.Or(strings.TrimSpace(namespace), secretNamespace),
	}
}

// checkViews warns of a read-only entry on an account where nothing makes the
// containers. Secrets are read only where the references alone cannot tell.
func (s *site) checkViews() {
	var views []*entry
	var written []orlop.SecretReference
	for _, e := range s.entries {
		if e.everyone && !e.bad && e.readOnly {
			views = append(views, e)
		} else if e.everyone && !e.bad {
			written = append(written, *e.backend.secret)
		}
	}
	for _, view := range views {
		secret := *view.backend.secret
		if slices.Contains(written, secret) {
			continue
		}
		account := s.accountOf(secret)
		if !slices.ContainsFunc(written, func(other orlop.SecretReference) bool {
			return s.accountOf(other) == account && account != ""
		}) {
			s.warn(v1alpha1.ReasonViewWithoutWriter,
				"%s: no writable entry uses the account of Secret %s/%s, so this read-only view will be empty; "+
					"give it the secretRef of the entry that it is to show",
				view.where, secret.Namespace, secret.Name)
		}
	}
}

func (s *site) accountOf(secret orlop.SecretReference) string {
	data, _ := s.data(SecretKind, v1alpha1.Reference(secret))
	return strings.TrimSpace(string(data[config.KeyAccountName]))
}
