// Package config reads an azure-blob Backend: where the account is, how Orlop
// logs in to it, and how nodes mount it.
package config

import (
	"crypto/x509"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/orlop-storage/orlop/core/provider"
)

// ProviderName is what a Backend gives as its spec.provider.
const ProviderName = "azure-blob"

// Backend is a Backend's spec.config.
type Backend struct {
	// Account may be left to the Secret or the endpoint.
	Account string `json:"account,omitempty"`
	Cloud   string `json:"cloud,omitempty"`
	// Endpoint is the URL that Orlop calls. It may hold {account}.
	Endpoint      string `json:"endpoint,omitempty"`
	AuthorityHost string `json:"authorityHost,omitempty"`
	CABundle      string `json:"caBundle,omitempty"`

	Auth       Auth   `json:"auth,omitempty"`
	TenantID   string `json:"tenantID,omitempty"`
	ClientID   string `json:"clientID,omitempty"`
	ResourceID string `json:"resourceID,omitempty"`

	// Server is the host that nodes mount from.
	Server                string `json:"server,omitempty"`
	ResourceGroup         string `json:"resourceGroup,omitempty"`
	SubscriptionID        string `json:"subscriptionID,omitempty"`
	HierarchicalNamespace bool   `json:"hierarchicalNamespace,omitempty"`
	Mount                 *Mount `json:"mount,omitempty"`
	ReaderMount           *Mount `json:"readerMount,omitempty"`

	// Container and Prefix say where backups are kept.
	Container string `json:"container,omitempty"`
	Prefix    string `json:"prefix,omitempty"`
}

// Auth is a way to log in.
type Auth string

// The ways to log in. AuthUnset is decided by what the Secret holds.
const (
	AuthUnset            Auth = ""
	AuthKey              Auth = "key"
	AuthSAS              Auth = "sas"
	AuthConnectionString Auth = "connectionString"
	AuthServicePrincipal Auth = "servicePrincipal"
	AuthWorkloadIdentity Auth = "workloadIdentity"
	AuthManagedIdentity  Auth = "managedIdentity"
)

// AccountPlaceholder stands for the account's name in an endpoint.
const AccountPlaceholder = "{account}"

var (
	accountName   = regexp.MustCompile(`^[a-z0-9]{3,24}$`)
	containerName = regexp.MustCompile(`^[a-z0-9]+(-[a-z0-9]+)*$`)
	hostName      = regexp.MustCompile(`^[A-Za-z0-9][-A-Za-z0-9.]*$`)
)

// ContainerRule says what [IsContainerName] wants.
const ContainerRule = "3 to 63 lower-case letters, digits and single hyphens, with no hyphen first or last"

// IsContainerName reports whether Azure would make a container of this name.
func IsContainerName(name string) bool {
	return len(name) >= 3 && len(name) <= 63 && containerName.MatchString(name)
}

// IsAccountName reports whether a storage account could have this name.
func IsAccountName(name string) bool { return accountName.MatchString(name) }

// Parse reads and validates a Backend's config.
func Parse(raw provider.Config) (Backend, error) {
	var b Backend
	if err := raw.Decode("config", &b); err != nil {
		return Backend{}, err
	}
	if err := b.Validate(); err != nil {
		return Backend{}, err
	}
	return b, nil
}

// Validate returns the first fault that can be seen without the Secret.
func (b Backend) Validate() error {
	_, knownCloud := clouds[strings.ToLower(b.Cloud)]
	switch {
	case b.Account != "" && !IsAccountName(b.Account):
		return provider.Invalidf("config.account",
			"%q is not a storage account's name: use 3 to 24 lower-case letters and digits", b.Account)
	case !knownCloud:
		return provider.Invalidf("config.cloud", "%q is not known: use public, usGovernment or china", b.Cloud)
	case b.Endpoint != "" &&
		!isPlainURL(strings.ReplaceAll(b.Endpoint, AccountPlaceholder, "account"), "http", "https"):
		// The value is left out, as it may hold a SAS.
		return provider.Invalidf("config.endpoint",
			"must be an http or https URL with no user or query; a SAS belongs in the Secret")
	case b.AuthorityHost != "" && !isPlainURL(b.AuthorityHost, "https"):
		return provider.Invalidf("config.authorityHost", "must be an https URL with no user or query")
	case b.CABundle != "" && !x509.NewCertPool().AppendCertsFromPEM([]byte(b.CABundle)):
		return provider.Invalidf("config.caBundle", "holds no PEM certificate")
	case b.Auth != AuthUnset && b.Auth != AuthConnectionString && !b.Auth.mounts():
		return provider.Invalidf("config.auth", "%q is not known: use key, sas, connectionString, servicePrincipal, "+
			"workloadIdentity or managedIdentity", b.Auth)
	case b.ResourceID != "" && b.ClientID != "":
		return provider.Invalidf("config.resourceID", "set it or clientID, not both")
	case b.Server != "" && !hostName.MatchString(b.Server):
		return provider.Invalidf("config.server", "must be a host name")
	case b.Container != "" && !IsContainerName(b.Container):
		return provider.Invalidf("config.container", "%q is not a container's name: use %s", b.Container, ContainerRule)
	case slices.Contains(strings.Split(b.Prefix, "/"), ".."):
		return provider.Invalidf("config.prefix", `may not hold ".."`)
	}
	if err := b.Mount.validate("config.mount"); err != nil {
		return err
	}
	return b.ReaderMount.validate("config.readerMount")
}

func isPlainURL(text string, schemes ...string) bool {
	u, err := url.Parse(text)
	return err == nil && slices.Contains(schemes, u.Scheme) && u.Hostname() != "" &&
		u.User == nil && !strings.ContainsAny(text, "?#")
}

// KnownAccount returns the account's name if it can be told without the Secret.
func (b Backend) KnownAccount() string {
	if b.Account != "" {
		return b.Account
	}
	return accountIn(b.Endpoint)
}

// accountIn finds the account in https://ACCOUNT.blob.example, or in
// http://host/ACCOUNT as emulators have it.
func accountIn(endpoint string) string {
	u, err := url.Parse(endpoint)
	if err != nil {
		return ""
	}
	name := strings.Trim(u.Path, "/")
	if host := strings.ToLower(u.Hostname()); strings.Contains(host, ".blob.") {
		name, _, _ = strings.Cut(host, ".")
	}
	if !IsAccountName(name) {
		return ""
	}
	return name
}
