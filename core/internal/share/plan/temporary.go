package plan

import (
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
)

// addTemporary sorts grants into those that run and those that have ended. Of two for one tenant, the later counts.
func (a *audience) addTemporary(grants []v1alpha1.TemporaryGrant, now time.Time) {
	if len(grants) == 0 {
		return
	}
	latest := map[string]time.Time{}
	for _, grant := range grants {
		if grant.Until.After(latest[grant.Namespace]) {
			latest[grant.Namespace] = grant.Until.Time
		}
	}
	a.until, a.ended = map[string]time.Time{}, map[string]time.Time{}
	for name, until := range latest {
		switch {
		case a.names.Has(name):
		case now.Before(until):
			a.until[name] = until
			a.names.Insert(name)
		default:
			a.ended[name] = until
		}
	}
}

func (a audience) hasEnded(tenant string) bool { return !a.ended[tenant].IsZero() }

// NextExpiry returns when the next temporary grant ends, or zero. The terms must then be compiled anew.
func (t *Terms) NextExpiry() (next time.Time) {
	for _, a := range t.decidingAudiences() {
		for _, until := range a.until {
			if next.IsZero() || until.Before(next) {
				next = until
			}
		}
	}
	return next
}

// Until returns when the access that [Terms.Allows] gives a tenant ends, or zero if it has it for good or has none.
func (t *Terms) Until(name string, tenant *Tenant) time.Time {
	giver := t.readers
	if t.Allows(name, tenant).Access == Write {
		giver = t.writers
	}
	if tenant == nil || giver.selects(tenant.Labels) {
		return time.Time{}
	}
	return giver.until[name]
}

// endedAt returns when a tenant's last temporary grant ended, or zero.
func (t *Terms) endedAt(tenant string) (last time.Time) {
	for _, a := range t.decidingAudiences() {
		if a.ended[tenant].After(last) {
			last = a.ended[tenant]
		}
	}
	return last
}

// expired reports whether a temporary grant has ended since a PV was made. An entry that
// had ended before then is not why the PV exists, so it does not count.
func (t *Terms) expired(volume *corev1.PersistentVolume) bool {
	return t.endedAt(TenantOf(volume)).After(volume.CreationTimestamp.Time)
}

func temporaryIn(spec *v1alpha1.Audience) (tenants []string) {
	if spec != nil {
		for _, grant := range spec.Temporary {
			tenants = append(tenants, grant.Namespace)
		}
	}
	return tenants
}

// ineffectiveGrants warns of a tenant's temporary grant whose end takes nothing away.
func (t *Terms) ineffectiveGrants(name string, tenant *Tenant) (warnings []string) {
	if tenant == nil {
		return nil
	}
	lasting := ""
	for i, spec := range []*v1alpha1.Audience{t.Share.Spec.Writers, t.Share.Spec.Readers} {
		a := t.audiences()[i]
		if a.names.Has(name) && a.until[name].IsZero() || a.selects(tenant.Labels) {
			lasting = a.field
		}
		if lasting != "" && slices.Contains(temporaryIn(spec), name) {
			warnings = append(warnings, fmt.Sprintf(
				"%s.temporary has no effect on tenant %s, since %s has it for good", a.field, name, lasting))
		}
	}
	return warnings
}

// expiries names the temporary grants that have ended.
func (t *Terms) expiries() (notes []string) {
	for _, a := range t.audiences() {
		for _, name := range slices.Sorted(maps.Keys(a.ended)) {
			notes = append(notes,
				fmt.Sprintf("%s.temporary: the grant to %s expired at %s", a.field, name, formatTime(a.ended[name])))
		}
	}
	return notes
}

func formatTime(at time.Time) string { return at.UTC().Format(time.RFC3339) }
