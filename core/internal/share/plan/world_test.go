package plan_test

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/share/plan"
	"github.com/orlop-storage/orlop/core/provider"
)

const (
	tenant = "ann"
	writer = "writers: {namespaces: [ann]}"
	reader = "readers: {namespaces: [ann]}"
)

var now = time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)

func compile(t require.TestingT, name, spec string) *plan.Terms {
	share := &v1alpha1.Share{ObjectMeta: metav1.ObjectMeta{Name: name, UID: "share"}}
	share.Spec.Capacity = resource.MustParse("50Gi")
	require.NoError(t, yaml.UnmarshalStrict([]byte("{"+spec+"}"), &share.Spec))
	return plan.Compile("", share)
}

// world is the plain values around the grant of the Share "data" to one tenant.
type world struct {
	t     require.TestingT
	share *plan.Share
	facts plan.Facts

	pods     []plan.Pod
	quotas   []corev1.ResourceQuota
	siblings plan.Siblings
	members  []plan.PairMember
	// planErr and orderErr are the provider's and the backend's failures.
	planErr, orderErr error
	ignoresSuffix     bool
	// changeMount, if set, edits the mount of each plan.
	changeMount func(*provider.Mount)
	uids        int
}

// newWorld returns a world in which a spec has led to all that it does.
func newWorld(t require.TestingT, spec string) *world {
	w := &world{t: t, facts: plan.Facts{
		Name: tenant, Tenant: &plan.Tenant{}, Namespace: &plan.Tenant{},
		Volumes: map[string]*corev1.PersistentVolume{}, Claims: map[string]*corev1.PersistentVolumeClaim{},
	}}
	w.edit(spec).settle()
	return w
}

func (w *world) edit(spec string) *world {
	w.share = &plan.Share{
		Terms: compile(w.t, "data", spec), Backend: provider.Backend{Name: "b"}, BackendID: "one",
		FirstBackendID: "one",
	}
	return w
}

// fresh returns the facts without what is read on demand.
func (w *world) fresh() *plan.Facts {
	f := w.facts
	return &plan.Facts{
		Name: f.Name, Tenant: f.Tenant, Namespace: f.Namespace, Admitted: f.Admitted, Memory: f.Memory,
		Volumes: maps.Clone(f.Volumes), Claims: maps.Clone(f.Claims), Known: f.Known,
	}
}

func (w *world) plan() plan.Outcome {
	outcome, err := plan.Gather(context.Background(), w.share, w.fresh(), w, now)
	require.NoError(w.t, err)
	return outcome
}

// step plans once, and carries out the patches and deletions.
func (w *world) step() plan.Outcome {
	outcome := w.plan()
	for _, step := range outcome.Steps {
		switch live := step.Live.(type) {
		case *corev1.PersistentVolume:
			if after, patched := step.After.(*corev1.PersistentVolume); patched {
				w.facts.Volumes[live.Name] = after
			}
		case *corev1.PersistentVolumeClaim:
			if step.Action == plan.Delete {
				w.facts.Claims[live.Name] = live.DeepCopy()
				w.facts.Claims[live.Name].DeletionTimestamp = &metav1.Time{Time: now}
			}
		}
	}
	w.facts.Memory = outcome.Memory
	return outcome
}

// settle follows the plan to its end, and then does the binder's part.
func (w *world) settle() plan.Forecast {
	facts := w.fresh()
	forecast, err := plan.Simulate(context.Background(), w.share, facts, w, now)
	require.NoError(w.t, err)
	w.facts.Volumes, w.facts.Claims, w.facts.Memory = facts.Volumes, facts.Claims, facts.Memory
	if facts.Pods != nil {
		w.pods = *facts.Pods
	}
	if volume, claim := w.pair(); volume != nil && claim != nil && claim.Status.Phase != corev1.ClaimBound {
		w.uids++
		claim.UID, claim.Finalizers = types.UID(fmt.Sprint("claim", w.uids)), []string{"kubernetes.io/pvc-protection"}
		markBound(volume, claim)
	}
	return forecast
}

func markBound(volume *corev1.PersistentVolume, claim *corev1.PersistentVolumeClaim) {
	claim.Status.Phase, volume.Status.Phase = corev1.ClaimBound, corev1.VolumeBound
	volume.Spec.ClaimRef.UID = claim.UID
}

func (w *world) pair() (*corev1.PersistentVolume, *corev1.PersistentVolumeClaim) {
	return w.facts.Volumes[w.share.VolumeName(tenant)], w.facts.Claims[w.share.ClaimName(tenant)]
}

func (w *world) Volume(context.Context, string) (*corev1.PersistentVolume, error) { return nil, nil }
func (w *world) Pods(context.Context) ([]plan.Pod, error)                         { return w.pods, nil }
func (w *world) Quotas(context.Context) ([]corev1.ResourceQuota, error)           { return w.quotas, nil }
func (w *world) Siblings(string) plan.Siblings                                    { return w.siblings }
func (w *world) OrderResult(provider.Volume) plan.OrderResult {
	return plan.OrderResult{Err: w.orderErr}
}

func (w *world) Claim(context.Context, string) (*corev1.PersistentVolumeClaim, error) {
	return nil, nil
}

func (w *world) PairMembers(_ context.Context, partner types.NamespacedName) (members []plan.PairMember, _ error) {
	for _, member := range w.members {
		if plan.PartnerOf(member.Object) == partner {
			members = append(members, member)
		}
	}
	return members, nil
}

func (w *world) Users(_ context.Context, name string) (users []*corev1.PersistentVolume, _ error) {
	for _, volume := range w.facts.Volumes {
		if volume != nil && volume.Spec.CSI.VolumeAttributes["volume"] == name {
			users = append(users, volume)
		}
	}
	return users, nil
}

// Plan takes the parameters volume, folder, secret and existing.
func (w *world) Plan(_ context.Context, req provider.PlanVolumeRequest) plan.Answer {
	var parameters struct {
		Volume, Folder, Secret string
		Existing               bool
	}
	require.NoError(w.t, yaml.Unmarshal(req.Share.Parameters, &parameters))
	name := cmp.Or(parameters.Volume, "main")
	mount := provider.Mount{
		Driver: "test", Handle: req.UniqueName(), NodeStageSecret: provider.SecretRef{Name: parameters.Secret},
		Attributes: map[string]string{"volume": name, "folder": parameters.Folder},
	}
	if w.ignoresSuffix {
		mount.Handle = req.PersistentVolume
	}
	if req.ReadOnly {
		mount.Options = []string{"ro"}
	}
	if w.changeMount != nil {
		w.changeMount(&mount)
	}
	if w.planErr != nil {
		return plan.Answer{Err: w.planErr}
	}
	return plan.Answer{Plan: provider.PlanVolumeResponse{
		Volume: name, Path: parameters.Folder, Existing: parameters.Existing, Mount: mount,
	}}
}

func pod(name string, phase plan.PodPhase, changes ...func(*plan.Pod)) plan.Pod {
	p := plan.Pod{
		Name: name, UID: types.UID(name), Claims: []string{"data"}, Node: "node", Phase: phase, GraceSeconds: 30,
	}
	for _, change := range changes {
		change(&p)
	}
	return p
}

func replaceable(p *plan.Pod) { p.Replaceable = true }
func terminating(p *plan.Pod) { p.Terminating = true }
func unscheduled(p *plan.Pod) { p.Node = "" }

// brief describes steps like "close demoted, delete claim, evict web".
func brief(steps []plan.Step) string {
	var words []string
	for _, step := range steps {
		what := "claim"
		switch object := step.Object(); {
		case object == nil:
			what = step.Volume.Name
		case step.Action == plan.Close:
			what = string(step.Cause)
		case step.Action == plan.Evict:
			what = object.GetName()
		case object.GetNamespace() == "":
			what = "PV"
		}
		words = append(words, string(step.Action)+" "+what)
	}
	return strings.Join(words, ", ")
}

func reasonOf(outcome plan.Outcome) string {
	if outcome.Problem == nil {
		return ""
	}
	return outcome.Problem.Reason
}
