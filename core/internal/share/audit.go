package share

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/internal/share/plan"
)

// audit tells people of a step that was taken. Each change of who can reach what is
// one line in the log.
func (p *grantSync) audit(step plan.Step, outcome plan.Outcome) {
	object, share, tenant := step.Object(), p.snapshot.share, p.key.Tenant
	switch {
	case object == nil:
	case step.Action == plan.Repair:
		p.events.Normalf(share.Share, "Repaired", "a change to %s is undone", apply.Describe(object))
	case step.Action == plan.Evict:
		p.events.Normalf(share.Share, "PodDeleted", "pod %s/%s is deleted, since %s", tenant,
			object.GetName(), step.Reason)
		p.events.RecordWarning(object, "PodDeleted", "Share "+p.key.Share+" deletes the pod, since "+step.Reason)
	case object.GetNamespace() == "":
		p.auditVolume(step)
	case step.Action == plan.Create:
		claim := p.claimNamed(object.GetName())
		claim.UID = p.written
		p.grantEvents.add(claim, fmt.Sprintf("Share %s lets this namespace %s, since %s",
			p.key.Share, step.Access, share.Explain(tenant, p.facts.Tenant)))
		if outcome.Pair != nil && !slices.ContainsFunc(outcome.Steps, makesVolume) {
			p.events.Normalf(share.Share, "ClaimRestored",
				"claim %s/%s was missing, and is made again on the same data", tenant, object.GetName())
		}
	}
}

func makesVolume(step plan.Step) bool {
	return step.Action == plan.Create && step.Object().GetNamespace() == ""
}

func (p *grantSync) auditVolume(step plan.Step) {
	share, tenant := p.snapshot.share, p.key.Tenant
	live, _ := step.Live.(*corev1.PersistentVolume)
	log := func(what string, marked client.Object, more ...any) {
		access, claim := step.Access, share.ClaimName(tenant)
		if live != nil {
			access, claim = plan.AccessOf(live), plan.PartnerOf(live).Name
		}
		p.auditAccess(what, share.Terms, marked, claim, access, share.Explain(tenant, p.facts.Tenant), more...)
	}
	switch step.Action {
	case plan.Create:
		log("access granted", step.Desired.Object)
	case plan.Adopt:
		log("claim adopted", step.Desired.Object)
	case plan.Release:
		log("claim released", live)
	case plan.HandOver:
		log("claim handed over", live, "to", step.Successor.Share.Name)
	case plan.Delete:
		log("access ended", live, "reason", step.Reason)
	case plan.Close:
		what, title, verb := "access reduced", "Replaced", "replaced because "+step.Reason
		switch step.Cause {
		case plan.Withdrawn:
			what, title, verb = "access withdrawn", "Withdrawn", "withdrawn"
		case plan.Moved:
			what = "access withdrawn"
		case plan.Replaced:
			what = "claim closed"
		default:
		}
		log(what, live, "reason", step.Reason)
		p.events.Record(share.Share, title, "the claim of tenant "+tenant+" is "+verb)
		p.events.RecordWarning(p.claimNamed(plan.PartnerOf(live).Name), title,
			fmt.Sprintf("Share %s closes the claim to new pods: %s", p.key.Share, step.Reason))
	default:
	}
}

func (r *reconciler) auditAccess(
	what string, terms *plan.Terms, volume client.Object, claim string, access plan.Access, rule string, more ...any,
) {
	marks := volume.GetAnnotations()
	if first := marks[v1alpha1.AnnotationFromClaim]; first != "" {
		more = append(more, "fromClaim", first)
	}
	r.log.Info(what, append([]any{
		"share", terms.Share.Name, "generation", terms.Share.Generation, "tenant", marks[v1alpha1.AnnotationTenant],
		"claim", claim, "access", access, "backend", marks[v1alpha1.AnnotationBackend],
		"volume", marks[v1alpha1.AnnotationVolume], "folder", marks[v1alpha1.AnnotationPath], "rule", rule,
	}, more...)...)
}

// deletedFor is ample for an object that Orlop has deleted to go.
const deletedFor = 10 * time.Minute

// auditOthersDeletion logs the end of a PV that someone else has deleted. As a predicate, it filters nothing.
func (r *reconciler) auditOthersDeletion(deleted event.DeleteEvent) bool {
	volume := deleted.Object.(*corev1.PersistentVolume)
	key, ours := plan.KeyOf(r.instance, volume)
	_, logged := r.deleted.Get(volume.UID)
	if s, _ := r.table.snapshot(key.Share); ours && s != nil && !logged && !r.gate.Observing() {
		tenant, _, _ := r.tenants.get(s.share.Terms, key.Tenant)
		r.auditAccess("access ended", s.share.Terms, volume, plan.PartnerOf(volume).Name, plan.AccessOf(volume),
			s.share.Explain(key.Tenant, tenant), "reason", "someone else has deleted its PV")
	}
	return true
}

func (r *reconciler) auditData(what, backend string, deletion *v1alpha1.PendingDeletion, step plan.Step, more ...any) {
	r.log.Info(what, append([]any{
		"share", deletion.Share, "generation", deletion.Generation, "tenant", step.Volume.Tenant,
		"backend", backend, "volume", step.Volume.Name, "folder", step.Folder, "reason", step.Reason,
	}, more...)...)
}

// tellTenant makes an Event of a new problem. After a restart, one that status shows is not new.
func (p *grantSync) tellTenant() {
	problem, reported := p.next.Problem, p.snapshot.share.Share.Status
	if problem == nil || !plan.TenantCanFix(problem.Reason) ||
		p.last.Problem != nil && p.last.Problem.Reason == problem.Reason {
		return
	}
	said := status.Ready(reported.CommonStatus).Reason == problem.Reason ||
		slices.ContainsFunc(reported.Unsettled, func(grant v1alpha1.UnsettledGrant) bool {
			return grant.Tenant == p.key.Tenant && grant.Reason == problem.Reason
		})
	if !said || p.last.State != plan.Pending {
		claim := p.claimNamed(p.snapshot.share.ClaimName(p.key.Tenant))
		p.events.RecordWarning(claim, problem.Reason, "Share "+p.key.Share+": "+problem.Message)
	}
}

// claimNamed returns one of the tenant's claims as the subject of an Event. It need not exist.
func (p *grantSync) claimNamed(name string) *corev1.PersistentVolumeClaim {
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: p.key.Tenant, Name: name}}
	if live := p.facts.Claims[name]; live != nil {
		claim.UID = live.UID
	}
	return claim
}
