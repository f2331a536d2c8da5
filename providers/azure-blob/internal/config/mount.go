package config

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/orlop-storage/orlop/core/provider"
)

// Mount is the credential that the CSI driver mounts with.
type Mount struct {
	// Auth defaults to key.
	Auth       Auth       `json:"auth,omitempty"`
	SecretRef  *SecretRef `json:"secretRef,omitempty"`
	TenantID   string     `json:"tenantID,omitempty"`
	ClientID   string     `json:"clientID,omitempty"`
	ResourceID string     `json:"resourceID,omitempty"`
	// UseToken has a workload identity mount with its token, where it would
	// otherwise fetch the account's key.
	UseToken bool `json:"useToken,omitempty"`
	// Attributes go into the PV as they are spelt.
	Attributes map[string]string `json:"attributes,omitempty"`
}

// SecretRef names a Secret that the CSI driver mounts with.
type SecretRef struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// reservedAttributes choose the data. Orlop sets them, so that what it reports
// of a claim is true.
var reservedAttributes = []string{
	"containername", "protocol", "server", "storageaccount", "storageaccountname", "storageendpointsuffix",
}

func (a Auth) mounts() bool {
	return a.needsSecret() || a == AuthWorkloadIdentity || a == AuthManagedIdentity
}

func (a Auth) needsSecret() bool {
	return a == AuthUnset || a == AuthKey || a == AuthSAS || a == AuthServicePrincipal
}

func (m *Mount) validate(field string) error {
	switch {
	case m == nil:
		return nil
	case !m.Auth.mounts():
		return provider.Invalidf(field+".auth", "the CSI driver cannot mount with %q: use key, sas, "+
			"servicePrincipal, workloadIdentity or managedIdentity", m.Auth)
	case m.SecretRef == nil && m.Auth.needsSecret() && (m.hasCredential() || len(m.Attributes) == 0):
		return provider.Invalidf(field+".secretRef",
			"is required: with no Secret the CSI driver would fall back on the cluster's own identity")
	case m.SecretRef != nil && !m.SecretRef.IsValid():
		return provider.Invalidf(field+".secretRef", "namespace %q and name %q do not name a Secret",
			m.SecretRef.Namespace, m.SecretRef.Name)
	case m.ClientID != "" && m.ResourceID != "":
		return provider.Invalidf(field+".resourceID", "set it or clientID, not both")
	case m.lacksIdentity():
		return provider.Invalidf(field+".clientID", "is required with %s", m.Auth)
	}
	seen := map[string]bool{}
	for _, key := range slices.Sorted(maps.Keys(m.Attributes)) {
		folded := strings.ToLower(key)
		if slices.Contains(reservedAttributes, folded) {
			return provider.Invalidf(field+".attributes", "%s is Orlop's to set", key)
		}
		if seen[folded] {
			return provider.Invalidf(field+".attributes", "%s is there in two spellings", key)
		}
		seen[folded] = true
	}
	return nil
}

// hasCredential is false for a mount that only adds attributes, as one for NFS does.
func (m *Mount) hasCredential() bool {
	return m != nil &&
		(m.Auth != AuthUnset || m.SecretRef != nil || m.TenantID+m.ClientID+m.ResourceID != "" || m.UseToken)
}

func (m *Mount) lacksIdentity() bool {
	return m.ClientID == "" && (m.Auth == AuthWorkloadIdentity || m.Auth == AuthManagedIdentity && m.ResourceID == "")
}

// IsValid reports whether a Secret could have this namespace and name.
func (r SecretRef) IsValid() bool {
	return len(validation.IsDNS1123Label(r.Namespace)) == 0 && len(validation.IsDNS1123Subdomain(r.Name)) == 0
}

// AttributesFor returns the attributes that the config adds to a grant's PV.
func (b Backend) AttributesFor(readOnly bool) map[string]string {
	attributes := map[string]string{}
	// Attributes may depend on the credential, so take them from the same mount.
	if b.Mount != nil && (!readOnly || !b.ReaderMount.hasCredential()) {
		maps.Copy(attributes, b.Mount.Attributes)
	}
	if readOnly && b.ReaderMount != nil {
		maps.DeleteFunc(attributes, func(key, _ string) bool { return b.ReaderMount.attribute(key) != "" })
		maps.Copy(attributes, b.ReaderMount.Attributes)
	}
	return attributes
}

// MountFor returns the credential that a grant mounts with. Where none is
// configured it is the Backend's own, whose Secret is given.
func (b Backend) MountFor(readOnly bool, secret provider.SecretRef) (Mount, error) {
	mount, err := b.credentialFor(readOnly, secret)
	mount.Attributes = b.AttributesFor(readOnly)
	return mount, err
}

func (b Backend) credentialFor(readOnly bool, secret provider.SecretRef) (Mount, error) {
	if readOnly && b.ReaderMount.hasCredential() {
		return *b.ReaderMount, nil
	}
	if b.Mount.hasCredential() {
		return *b.Mount, nil
	}
	own := Mount{Auth: b.Auth, TenantID: b.TenantID, ClientID: b.ClientID, ResourceID: b.ResourceID}
	switch {
	case b.Auth == AuthConnectionString:
		return Mount{}, provider.Invalidf("config.mount",
			"is required, since the CSI driver cannot mount with a connection string")
	case b.Auth == AuthWorkloadIdentity:
		return Mount{}, provider.Invalidf("config.mount",
			"is required, since tenants' pods do not have Orlop's workload identity")
	case own.lacksIdentity():
		return Mount{}, provider.Invalidf("config.mount",
			"is required, unless config.clientID or config.resourceID names the managed identity")
	case !b.Auth.needsSecret():
		return own, nil
	case secret.Name == "":
		return Mount{}, provider.Invalidf("config.mount",
			"is required, since the Backend has no secretRef to mount with")
	}
	own.SecretRef = &SecretRef{Namespace: secret.Namespace, Name: secret.Name}
	return own, nil
}

// CheckMount refuses a Backend whose PVs would name its own Secret, if the CSI
// driver could not mount with what that holds. Planning cannot tell, since it
// sees no credentials.
func (b Backend) CheckMount(backend provider.Backend, login Login) error {
	if b.Mount.hasCredential() || login.Auth == AuthUnset {
		return nil
	}
	mount, err := b.MountFor(false, backend.Secret)
	switch {
	case err != nil:
		return err
	case login.Auth == AuthConnectionString:
		return provider.Invalidf("config.mount",
			"is required, since the CSI driver cannot mount with the connection string in Secret %s", backend.Secret)
	case b.Auth == AuthUnset && login.Auth != AuthKey:
		return provider.Invalidf("config.auth", "must be %s, so that PVs tell the CSI driver what Secret %s holds",
			login.Auth, backend.Secret)
	case mount.SecretRef != nil && b.Account == "" && backend.Credentials[KeyAccountName] == "":
		return provider.Invalidf("secretRef", "Secret %s has no key %s, "+
			"which the CSI driver needs unless config.account is set", backend.Secret, KeyAccountName)
	}
	return login.CheckBlobAccess(backend.Secret)
}
