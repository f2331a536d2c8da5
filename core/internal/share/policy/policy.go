// Package policy is the admission policy that refuses new pods a closed claim, and
// the check that it is in force.
//
// Its parameters are the closed PVs themselves, which no tenant can edit. A kind of
// our own would not do as well: after each start of an API server, a policy fails
// until that server has discovered the kind.
package policy

import (
	"fmt"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
)

// probeAnnotation, on a dry-run pod, names a closed PV. The policy refuses such a pod, which shows that it works.
const probeAnnotation = "orlop.dev/probe"

var (
	policyKind  = admissionv1.SchemeGroupVersion.WithKind("ValidatingAdmissionPolicy")
	bindingKind = admissionv1.SchemeGroupVersion.WithKind("ValidatingAdmissionPolicyBinding")
)

// Name is that of an instance's policy and of its binding.
func Name(instance apply.Instance) string { return instance.FieldManager() + "-closed-claims" }

// The expressions, in CEL. A generic ephemeral volume is any claim named after it
// and its pod.
const (
	hasClaims = `has(object.spec.volumes) &&
  object.spec.volumes.exists(v, has(v.persistentVolumeClaim) || has(v.ephemeral))`
	sparesClaim = `!has(params.spec.claimRef) || params.spec.claimRef.namespace != request.namespace ||
  !object.spec.volumes.exists(v, has(v.persistentVolumeClaim)
    ? v.persistentVolumeClaim.claimName == params.spec.claimRef.name
    : has(v.ephemeral) && object.metadata.name + '-' + v.name == params.spec.claimRef.name)`
	refusal = `'claim ' + params.spec.claimRef.name + ' takes no new pods: it is ' + params.metadata.labels['%s'] +
  ' by ' + params.metadata.annotations['%s'].replace('.orlop.dev/', ' ') + ', whose status says more'`
	isNoProbe = `object.metadata.?annotations[?'%s'].orValue('') != params.metadata.name`
)

// Objects returns an instance's policy and its binding.
func Objects(
	instance apply.Instance,
) (*admissionv1.ValidatingAdmissionPolicy, *admissionv1.ValidatingAdmissionPolicyBinding) {
	named := metav1.ObjectMeta{Name: Name(instance)}
	policy := &admissionv1.ValidatingAdmissionPolicy{ObjectMeta: named, Spec: admissionv1.ValidatingAdmissionPolicySpec{
		ParamKind:     &admissionv1.ParamKind{APIVersion: "v1", Kind: "PersistentVolume"},
		FailurePolicy: new(admissionv1.Fail),
		MatchConstraints: &admissionv1.MatchResources{ResourceRules: []admissionv1.NamedRuleWithOperations{{
			RuleWithOperations: admissionv1.RuleWithOperations{
				Operations: []admissionv1.OperationType{admissionv1.Create},
				Rule: admissionv1.Rule{
					APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"pods"},
				},
			},
		}}},
		MatchConditions: []admissionv1.MatchCondition{{Name: "has-claims", Expression: hasClaims}},
		Validations: []admissionv1.Validation{{
			Expression:        sparesClaim,
			MessageExpression: fmt.Sprintf(refusal, v1alpha1.LabelClosed, v1alpha1.AnnotationOwner),
			Message:           "one of its claims takes no new pods; the status of the claim's Share says why",
			Reason:            new(metav1.StatusReasonForbidden),
		}, {
			Expression: fmt.Sprintf(isNoProbe, probeAnnotation),
			Message:    "the policy is in force",
		}},
	}}
	binding := &admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: named,
		Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
			PolicyName:        named.Name,
			ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny},
			ParamRef: &admissionv1.ParamRef{
				ParameterNotFoundAction: new(admissionv1.AllowAction),
				Selector: &metav1.LabelSelector{
					MatchLabels: map[string]string{v1alpha1.LabelManagedBy: instance.Name()},
					MatchExpressions: []metav1.LabelSelectorRequirement{
						{Key: v1alpha1.LabelClosed, Operator: metav1.LabelSelectorOpExists},
					},
				},
			},
		}}
	policy.SetGroupVersionKind(policyKind)
	binding.SetGroupVersionKind(bindingKind)
	return policy, binding
}
