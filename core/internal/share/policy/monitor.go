package policy

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/effect"
	"github.com/orlop-storage/orlop/core/internal/hub"
	"github.com/orlop-storage/orlop/core/internal/kube/inputs"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
)

// propagationTime is how long an API server may take to see a new policy or a closed PV.
const propagationTime = 10 * time.Second

// Rules adds the rights that the monitor needs. RBAC cannot limit a create to dry runs.
func Rules(settings hub.Settings, rules *hub.Rules) {
	rules.Allow(admissionv1.GroupName, "validatingadmissionpolicies", "list", "watch")
	rules.Allow(admissionv1.GroupName, "validatingadmissionpolicybindings", "list", "watch")
	rules.Add(settings.Namespace, rbacv1.PolicyRule{
		APIGroups: []string{""}, Resources: []string{"pods"}, Verbs: []string{"create"},
	})
}

// Monitor knows whether the policy is installed and, once a claim has been closed,
// whether it refuses a pod. It sends nothing before then.
type Monitor struct {
	name, namespace string
	client          client.Client
	// watches returns the watches of the policy and of its binding. Its first call opens them.
	watches func() [2]*inputs.Watch
	probes  *hub.Loop[struct{}]
	changed func()

	mu sync.Mutex
	// volume is the closed PV to probe with. since is when it was closed, or the policy last changed.
	volume string
	since  time.Time
	// edited is when the policy or its binding last changed.
	edited time.Time
	failed bool
}

// NewMonitor returns a monitor that calls changed when its condition may have.
func NewMonitor(h *hub.Hub, changed func()) (*Monitor, error) {
	m := &Monitor{name: Name(h.Instance), namespace: h.Namespace, client: h.Client, changed: changed}
	m.watches = sync.OnceValue(func() (watches [2]*inputs.Watch) {
		for i, kind := range []schema.GroupVersionKind{policyKind, bindingKind} {
			query := inputs.Query{Kind: kind, Name: m.name, Fields: "spec"}
			watches[i] = h.Inputs.Open(query, func(types.NamespacedName) {
				m.noteEdit()
				changed()
			})
		}
		return watches
	})
	var err error
	m.probes, err = hub.NewLoop(h, "share-policy", 1, m.probe)
	return m, err
}

// Condition returns the AccessEnforced condition.
func (m *Monitor) Condition(ctx context.Context) (metav1.Condition, error) {
	const gap = ", so a pod that names its node can mount a closed claim until Orlop has deleted that pod; "
	condition := metav1.Condition{Type: v1alpha1.ConditionAccessEnforced, Status: metav1.ConditionFalse}
	installed, err := m.installed(ctx)
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case err != nil:
		return condition, err
	case !installed:
		condition.Reason, condition.Message = v1alpha1.ReasonPolicyMissing, "ValidatingAdmissionPolicy "+m.name+
			" or its binding is absent, or Orlop may not read it"+gap+"apply `orlop manifests`, or upgrade the chart"
	case m.failed:
		condition.Reason, condition.Message = v1alpha1.ReasonPolicyNotInForce, "ValidatingAdmissionPolicy "+m.name+
			" let a trial pod pass"+gap+"undo any edit to it or its binding, or else restart the API server"
	default:
		condition.Status, condition.Reason = metav1.ConditionTrue, v1alpha1.ReasonPolicyInForce
		condition.Message = "ValidatingAdmissionPolicy " + m.name + " refuses new pods a closed claim"
	}
	return condition, nil
}

func (m *Monitor) installed(ctx context.Context) (bool, error) {
	var object *unstructured.Unstructured
	for _, watch := range m.watches() {
		var err error
		object, err = watch.Get(ctx, types.NamespacedName{Name: m.name})
		if apierrors.IsForbidden(err) || errors.Is(err, inputs.ErrKindMissing) {
			return false, nil
		}
		if object == nil {
			return false, err
		}
	}
	actions, _, _ := unstructured.NestedStringSlice(object.Object, "spec", "validationActions")
	return slices.Contains(actions, string(admissionv1.Deny)), nil
}

// Prove has the monitor find out whether the API server knows that a PV is closed.
func (m *Monitor) Prove(volume string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.volume, m.since = volume, time.Now()
	m.probes.Add(struct{}{})
}

// noteEdit forgets what earlier probes found.
func (m *Monitor) noteEdit() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.edited, m.since, m.failed = time.Now(), time.Now(), false
	if m.volume != "" {
		m.probes.Add(struct{}{})
	}
}

func (m *Monitor) probe(ctx context.Context, _ struct{}) (time.Duration, error) {
	m.mu.Lock()
	name, since, settlesIn := m.volume, m.since, propagationTime-time.Since(m.edited)
	m.mu.Unlock()
	if installed, err := m.installed(ctx); !installed {
		return 0, err
	}
	pod := m.trialPod(name)
	if err := m.client.Create(effect.OnBehalfOf(ctx, pod), pod, client.DryRunAll); err != nil {
		// Only a refusal by our policy proves anything, and only the error's text says who refused.
		if apierrors.IsInvalid(err) && strings.Contains(err.Error(), "'"+m.name+"'") {
			m.setFailed(false)
		}
		// Soon after an edit, the server may have answered by the policy as it was.
		return max(0, settlesIn), nil
	}
	volume := &corev1.PersistentVolume{}
	if err := m.client.Get(ctx, client.ObjectKey{Name: name}, volume); err != nil ||
		volume.Labels[v1alpha1.LabelClosed] == "" {
		return 0, client.IgnoreNotFound(err)
	}
	if time.Since(since) > propagationTime {
		m.setFailed(true)
	}
	return 0, status.Failedf(v1alpha1.ReasonPolicyNotInForce, "the trial pod was admitted")
}

func (m *Monitor) setFailed(failed bool) {
	m.mu.Lock()
	news := m.failed != failed
	m.failed = failed
	m.mu.Unlock()
	if news {
		m.changed()
	}
}

// trialPod meets the restricted Pod Security level, so that it gets as far as the policy.
func (m *Monitor) trialPod(volume string) *corev1.Pod {
	const name = "orlop-probe"
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: m.namespace, Name: name, Annotations: map[string]string{probeAnnotation: volume},
		},
		Spec: corev1.PodSpec{
			AutomountServiceAccountToken: new(false),
			Containers: []corev1.Container{{Name: name, Image: name, SecurityContext: &corev1.SecurityContext{
				RunAsNonRoot: new(true), AllowPrivilegeEscalation: new(false),
				Capabilities:   &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
				SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
			}}},
			Volumes: []corev1.Volume{{Name: name, VolumeSource: corev1.VolumeSource{
				PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name},
			}}},
		},
	}
}
