package plan

import (
	"cmp"
	"strings"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/providers/azure-blob/internal/config"
)

// compare judges two mounts by the data that they reach and how they log in. An old PV may have
// other spellings and extra attributes, which are no reason to replace it.
func compare(current *provider.Mount, planned provider.Mount) provider.Verdict {
	if current == nil {
		return provider.VerdictNone
	}
	have, want := comparedPartOf(*current), comparedPartOf(planned)
	if have.secret.Name != "" && (have.account == "" || want.account == "") {
		// The Secret names the account then, and the Secrets are compared.
		have.account = want.account
	}
	if have == want {
		return provider.VerdictSame
	}
	return provider.VerdictDifferent
}

// comparedPart is what matters of a mount.
type comparedPart struct {
	driver, account, suffix, server string
	container, folder               string
	// protocol is empty where fuse and fuse2 would show the same files.
	protocol string
	secret   provider.SecretRef
	identity string
}

func comparedPartOf(mount provider.Mount) comparedPart {
	folded := map[string]string{}
	for key, value := range mount.Attributes {
		folded[strings.ToLower(key)] = value
	}
	get := func(key string) string { return strings.ToLower(folded[strings.ToLower(key)]) }

	e := comparedPart{
		driver:    mount.Driver,
		account:   cmp.Or(get(attrAccount), get("storageAccountName")),
		suffix:    cmp.Or(get(attrSuffix), config.PublicSuffix),
		container: folded[strings.ToLower(attrContainer)], // Azure has no container Data, even if it has data
		secret:    mount.NodeStageSecret,
		identity:  cmp.Or(get(attrAuthType), "key"),
	}
	if server := get(attrServer); server != e.account+".blob."+e.suffix {
		e.server = server
	}
	for flag := range strings.FieldsSeq(strings.Join(mount.Options, " ")) {
		if folder, ok := strings.CutPrefix(flag, subdirectoryFlag); ok {
			e.folder = cleanFolder(folder)
		}
	}
	if protocol := get(attrProtocol); e.folder != "" || protocol == string(ProtocolNFS) {
		e.protocol = protocol
	}
	for _, key := range []string{
		attrPrincipalClientID, attrPrincipalTenantID, attrIdentityClientID, attrIdentityResourceID,
		attrWorkloadClientID, attrWorkloadTenantID, attrWorkloadToken,
	} {
		e.identity += "\x00" + get(key)
	}
	return e
}
