package config

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/orlop-storage/orlop/core/provider"
)

// MountSecret is what the CSI driver makes of a Secret.
type MountSecret struct {
	// Fault completes "Secret ns/name", if no pod could mount with it.
	Fault string
	// ReadOnly says that it cannot write.
	ReadOnly bool
	// Key or SAS is set if it would work from anywhere, so that Orlop can try it.
	Key, SAS string
}

// driverKeys are the keys that the driver reads, in any letter case, by the key that Orlop calls them.
var driverKeys = map[string]string{
	KeyAccountName: KeyAccountName, "accountname": KeyAccountName,
	keyAccountKey: keyAccountKey, "accountkey": keyAccountKey,
	keySAS: keySAS, keyClientSecret: keyClientSecret,
}

var keyOfAuth = map[Auth]string{AuthKey: keyAccountKey, AuthSAS: keySAS, AuthServicePrincipal: keyClientSecret}

// ReadSecret judges a mount's Secret. account is the Backend's. inPV says that PVs name it.
func (m Mount) ReadSecret(data provider.Credentials, account string, inPV bool, now time.Time) MountSecret {
	values := map[string]string{}
	for _, spelt := range slices.Sorted(maps.Keys(data)) {
		key := driverKeys[strings.ToLower(spelt)]
		if key == "" {
			continue
		}
		if values[key] = strings.TrimSpace(data[spelt]); values[key] != (secret{data: data}).get(spelt) {
			return MountSecret{Fault: "has a byte-order mark or UTF-16 in " + spelt +
				", which the CSI driver takes as it is; save the value as plain UTF-8"}
		}
	}
	// With no type in the PV, blobfuse goes by what it is given.
	auth := m.authInPV()
	for _, guess := range []Auth{AuthKey, AuthSAS, AuthServicePrincipal} {
		if auth == AuthUnset && values[keyOfAuth[guess]] != "" {
			auth = guess
		}
	}
	key := keyOfAuth[cmp.Or(auth, AuthKey)]
	switch named := values[KeyAccountName]; {
	case named == "" && !inPV:
		return MountSecret{
			Fault: "has no key " + KeyAccountName + ", which the CSI driver needs unless config.account is set",
		}
	case named != "" && named != account:
		// The value is left out, as it may be a key in the wrong place.
		return MountSecret{Fault: fmt.Sprintf("names another account than %s in %s", account, KeyAccountName)}
	case key == "" || m.attribute("keyVaultURL") != "":
		return MountSecret{}
	case values[key] == "":
		return MountSecret{Fault: "has no key " + key}
	case auth == AuthSAS:
		return readSAS(strings.TrimPrefix(values[key], "?"), now)
	case auth == AuthKey:
		if _, err := base64.StdEncoding.DecodeString(values[key]); err != nil {
			return MountSecret{Fault: "has an account key that is not base64"}
		}
		return MountSecret{Key: values[key]}
	}
	return MountSecret{}
}

func readSAS(token string, now time.Time) MountSecret {
	parsed, ok := parseSAS(token)
	if !ok {
		return MountSecret{Fault: "has a SAS that is not a query string with a sig"}
	}
	if fault := cmp.Or(parsed.readFault(), parsed.timeFault(now)); fault != "" {
		return MountSecret{Fault: "has a SAS that " + fault}
	}
	read := MountSecret{ReadOnly: parsed.lacks("sp", "w") && parsed.lacks("sp", "c")}
	if fields := url.Values(parsed); fields.Has("srt") && !fields.Has("sip") {
		read.SAS = token
	}
	return read
}

// authInPV lets an attribute override Auth, as it does in the PV.
func (m Mount) authInPV() Auth {
	spelt := strings.ToLower(m.attribute("AzureStorageAuthType"))
	if spelt == "" {
		return m.Auth
	}
	return cmp.Or(map[string]Auth{"key": AuthKey, "sas": AuthSAS, "spn": AuthServicePrincipal}[spelt],
		AuthManagedIdentity)
}

func (m Mount) attribute(name string) string {
	for key, value := range m.Attributes {
		if strings.EqualFold(key, name) {
			return value
		}
	}
	return ""
}
