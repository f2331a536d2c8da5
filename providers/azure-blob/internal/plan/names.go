package plan

import (
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"strings"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/providers/azure-blob/internal/config"
)

// These names locate users' data, so the way they are made can never change.

const (
	tenantPlaceholder = "{tenant}"
	shortestName      = 3
	longestName       = 63
	hashLength        = 20
)

var (
	notNameRuns = regexp.MustCompile(`[^a-z0-9]+`)
	notLegacy   = regexp.MustCompile(`[^A-Za-z0-9-]+`)
	hyphenRuns  = regexp.MustCompile(`-+`)
	looksHashed = regexp.MustCompile(`(^|-)[0-9a-f]{20}$`)
)

func (p Parameters) container(share provider.Share, tenant string) string {
	switch {
	case p.ContainerNaming == NamingKubeflow:
		return kubeflowName(tenant)
	case p.Container != "" && share.PerTenant:
		return templateName(p.Container, tenant)
	case p.Container != "":
		return p.Container
	case share.PerTenant:
		return hashedName(share.Name+"-"+tenant, "tenant", share.Instance, share.Name, tenant)
	}
	return hashedName(share.Name, "share", share.Instance, share.Name)
}

// templateName gives the plain name where Azure allows it. A plain name that
// looks hashed is hashed too, or a tenant could be named to take another's.
func templateName(template, tenant string) string {
	name := strings.ReplaceAll(template, tenantPlaceholder, tenant)
	if config.IsContainerName(name) && !looksHashed.MatchString(name) {
		return name
	}
	return hashedName(name, "template", template, tenant)
}

// hashedName is as much of readable as fits, and a hash of the identity.
func hashedName(readable string, identity ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(identity, "\x00")))
	readable = notNameRuns.ReplaceAllString(strings.ToLower(readable), "-")
	readable = readable[:min(len(readable), longestName-1-hashLength)]
	return strings.TrimLeft(strings.TrimRight(readable, "-")+"-"+hex.EncodeToString(sum[:])[:hashLength], "-")
}

// kubeflowName can give two tenants one name, such as a-b and a--b. The mark on
// the container then keeps the second out.
func kubeflowName(tenant string) string {
	name := strings.ToLower(hyphenRuns.ReplaceAllString(notLegacy.ReplaceAllString(tenant, ""), "-"))
	if strings.HasPrefix(name, "-") {
		name = "a" + name
	}
	name += strings.Repeat("a", max(0, shortestName-len(name)))
	name = name[:min(len(name), longestName)]
	if stem, dangling := strings.CutSuffix(name, "-"); dangling {
		return stem + "a"
	}
	return name
}
