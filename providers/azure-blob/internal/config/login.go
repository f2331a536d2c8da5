package config

import (
	"cmp"
	"encoding/base64"
	"strings"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/core/textfile"
)

// The keys of a Secret. All but the connection string are the CSI driver's too.
const (
	KeyAccountName      = "azurestorageaccountname"
	keyAccountKey       = "azurestorageaccountkey"
	keySAS              = "azurestorageaccountsastoken"
	keyConnectionString = "azurestorageconnectionstring"
	keyClientSecret     = "azurestoragespnclientsecret"
	keyClientID         = "azurestoragespnclientid"
	keyTenantID         = "azurestoragespntenantid"
)

// The settings, which Azure's workload identity webhook gives the host's pod.
const (
	SettingTenantID      = "AZURE_TENANT_ID"
	SettingClientID      = "AZURE_CLIENT_ID"
	SettingTokenFile     = "AZURE_FEDERATED_TOKEN_FILE"
	SettingAuthorityHost = "AZURE_AUTHORITY_HOST"
)

// Login is all that a client is made from, so equal Logins can share one.
type Login struct {
	Account string
	Cloud   Cloud
	// URL is the service's, without a SAS or a final slash.
	URL      string
	CABundle string
	// Auth is AuthUnset if the Backend has no credential.
	Auth Auth

	Key          string
	SAS          string
	ClientSecret string

	Authority  string
	TenantID   string
	ClientID   string
	ResourceID string
	TokenFile  string
}

// ID names the account, whichever endpoint leads to it: within a cloud, no two
// accounts have one name.
func (l Login) ID() string { return l.Account + ".blob." + l.Cloud.Suffix }

// String keeps the secrets out of formatted text.
func (l Login) String() string { return "login to " + l.ID() }

// secret is a Backend's Secret, which messages name.
type secret struct {
	ref  provider.SecretRef
	data provider.Credentials
}

// get drops the newline and the byte-order mark that echo and editors leave.
func (s secret) get(key string) string {
	text, err := textfile.Decode([]byte(s.data[key]))
	if err != nil {
		text = []byte(s.data[key]) // The check of that key reports it.
	}
	return strings.TrimSpace(string(text))
}

func (s secret) require(key string) (string, error) {
	if value := s.get(key); value != "" {
		return value, nil
	}
	if s.ref.Name == "" {
		return "", provider.Invalidf("secretRef", "is required: name a Secret with the key %s", key)
	}
	return "", s.invalidf("has no key %s", key)
}

func (s secret) invalidf(format string, args ...any) error {
	return provider.Invalidf("secretRef", "Secret %s "+format, append([]any{s.ref}, args...)...)
}

func (s secret) auth() Auth {
	switch {
	case s.get(keyAccountKey) != "":
		return AuthKey
	case s.get(keySAS) != "":
		return AuthSAS
	case s.get(keyConnectionString) != "":
		return AuthConnectionString
	case s.get(keyClientSecret) != "":
		return AuthServicePrincipal
	case s.ref.Name != "" || len(s.data) > 0:
		// So that the message names the key that most people want.
		return AuthKey
	}
	return AuthUnset
}

// Login works out where the account is and how to log in, without any call.
func (b Backend) Login(backend provider.Backend, settings map[string]string) (Login, error) {
	s := secret{ref: backend.Secret, data: backend.Credentials}
	login := Login{Account: s.get(KeyAccountName), CABundle: b.CABundle, Auth: cmp.Or(b.Auth, s.auth())}
	var err error
	switch login.Auth {
	case AuthKey:
		login.Key, err = s.require(keyAccountKey)
	case AuthSAS:
		login.SAS, err = s.require(keySAS)
	case AuthConnectionString:
		err = login.readConnectionString(s)
	case AuthServicePrincipal:
		err = login.readServicePrincipal(b, s)
	case AuthWorkloadIdentity:
		err = login.readWorkloadIdentity(b, settings)
	case AuthManagedIdentity:
		login.ClientID, login.ResourceID = b.ClientID, b.ResourceID
	case AuthUnset:
	}
	if err == nil {
		err = login.locate(b, s)
	}
	if err == nil {
		err = login.checkSecrets(s)
	}
	if err != nil {
		return Login{}, err
	}
	return login, nil
}

// readConnectionString does not use the SDK's parser, which wants exact letter
// case, accepts an empty key, and hides the account of a SAS.
func (l *Login) readConnectionString(s secret) error {
	text, err := s.require(keyConnectionString)
	if err != nil {
		return err
	}
	fields := map[string]string{}
	for part := range strings.SplitSeq(text, ";") {
		name, value, _ := strings.Cut(part, "=")
		fields[strings.ToLower(strings.TrimSpace(name))] = strings.TrimSpace(value)
	}
	if l.Key = fields["accountkey"]; l.Key == "" {
		l.SAS = fields["sharedaccesssignature"]
	}
	l.Account, l.URL = cmp.Or(fields["accountname"], l.Account), fields["blobendpoint"]
	if suffix := fields["endpointsuffix"]; l.URL == "" && suffix != "" {
		l.URL = cmp.Or(fields["defaultendpointsprotocol"], "https") + "://" + AccountPlaceholder + ".blob." + suffix
	}
	switch {
	case l.Key == "" && l.SAS == "":
		return s.invalidf("has a connection string with neither AccountKey nor SharedAccessSignature")
	case l.URL != "" && !isPlainURL(strings.ReplaceAll(l.URL, AccountPlaceholder, "account"), "http", "https"):
		return s.invalidf("has a connection string whose endpoint is not a plain http or https URL")
	}
	return nil
}

func (l *Login) readServicePrincipal(b Backend, s secret) (err error) {
	l.Authority = b.AuthorityHost
	// The Secret wins, as it does for the CSI driver.
	l.ClientID, l.TenantID = cmp.Or(s.get(keyClientID), b.ClientID), cmp.Or(s.get(keyTenantID), b.TenantID)
	switch l.ClientSecret, err = s.require(keyClientSecret); {
	case err != nil:
		return err
	case l.ClientID == "":
		return provider.Invalidf("config.clientID", "is required, since Secret %s has no key %s", s.ref, keyClientID)
	case l.TenantID == "":
		return provider.Invalidf("config.tenantID", "is required, since Secret %s has no key %s", s.ref, keyTenantID)
	}
	return nil
}

func (l *Login) readWorkloadIdentity(b Backend, settings map[string]string) error {
	l.Authority, l.TokenFile = cmp.Or(b.AuthorityHost, settings[SettingAuthorityHost]), settings[SettingTokenFile]
	l.ClientID, l.TenantID = cmp.Or(b.ClientID, settings[SettingClientID]),
		cmp.Or(b.TenantID, settings[SettingTenantID])
	switch {
	case l.TokenFile == "":
		return provider.Invalidf("config.auth", "workloadIdentity needs %s in Orlop's environment: "+
			"label its pod azure.workload.identity/use=true", SettingTokenFile)
	case l.ClientID == "":
		return provider.Invalidf("config.clientID", "is required, since %s is not in Orlop's environment",
			SettingClientID)
	case l.TenantID == "":
		return provider.Invalidf("config.tenantID", "is required, since %s is not in Orlop's environment",
			SettingTenantID)
	}
	return nil
}

// locate settles the account and its URL, given what the Secret said of them.
func (l *Login) locate(b Backend, s secret) error {
	endpoint := cmp.Or(b.Endpoint, l.URL)
	configured := cmp.Or(b.Account, accountIn(endpoint))
	switch {
	case l.Account != "" && !IsAccountName(l.Account):
		// The value is left out, as it may be a key in the wrong place.
		return s.invalidf("does not name a storage account: use 3 to 24 lower-case letters and digits")
	case l.Account != "" && configured != "" && l.Account != configured:
		return s.invalidf("is for account %s, but the config leads to account %s", l.Account, configured)
	case b.Account != "" && accountIn(endpoint) != "" && b.Account != accountIn(endpoint):
		return provider.Invalidf("config.account", "is %s, but the endpoint leads to account %s", b.Account,
			accountIn(endpoint))
	case l.Account == "" && configured == "" && s.ref.Name != "":
		return s.invalidf("has no key %s, and config.account is not set", KeyAccountName)
	case l.Account == "" && configured == "":
		return provider.Invalidf("config.account", "is required, since the Backend has no secretRef")
	}
	l.Account, l.Cloud = cmp.Or(l.Account, configured), b.cloudOf(endpoint)
	l.URL = strings.TrimRight(strings.ReplaceAll(cmp.Or(endpoint, "https://"+l.ID()), AccountPlaceholder,
		l.Account), "/")
	if usesToken := l.Auth != AuthUnset && l.Key == "" && l.SAS == ""; usesToken &&
		!strings.HasPrefix(l.URL, "https:") {
		return provider.Invalidf("config.endpoint",
			"must be https with %s, since a token may not travel in the clear", l.Auth)
	}
	return nil
}

func (l *Login) checkSecrets(s secret) error {
	if _, err := base64.StdEncoding.DecodeString(l.Key); err != nil {
		return s.invalidf("has an account key that is not base64: copy it as Azure shows it")
	}
	if l.SAS == "" {
		return nil
	}
	l.SAS = strings.TrimPrefix(l.SAS, "?")
	if _, ok := parseSAS(l.SAS); !ok {
		return s.invalidf("has a SAS that is not a query string with a sig: copy the token, not the whole URL")
	}
	return nil
}
