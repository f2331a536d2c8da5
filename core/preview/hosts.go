package preview

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/arrayhost/hostplan"
	"github.com/orlop-storage/orlop/core/internal/kube/inputs"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/internal/source/rendering"
	"github.com/orlop-storage/orlop/core/provider"
)

var hostPolicyKind = v1alpha1.GroupVersion.WithKind("HostPolicy")

// hostPolicy is one HostPolicy under preview.
type hostPolicy struct {
	*hostplan.Planner
	object *unstructured.Unstructured
	// touched says that the files hold the policy, so that the preview covers all its nodes.
	touched bool
	// nodes are those that the preview covers.
	nodes []*hostplan.Node
}

// hostInputs is what has been read of the cluster, for all policies.
type hostInputs struct {
	hostWorld
	policies    sets.Set[string]
	nodes       sets.Set[string]
	records     map[string][]v1alpha1.ArrayHost
	holders     map[string][]v1alpha1.ArrayHost
	attachments map[string][]*storagev1.VolumeAttachment
	ports       hostplan.Ports
}

// previewHosts asks the arrays, with calls that change nothing, what each policy
// would do to them. Offline it only checks the policies.
func (s *session) previewHosts(ctx context.Context) error {
	objects, err := s.owners(ctx, hostPolicyKind, nil)
	if err != nil {
		return err
	}
	st := &hostInputs{hostWorld: hostWorld{s.world}, policies: sets.New[string]()}
	var policies []*hostPolicy
	for _, object := range objects {
		st.policies.Insert(object.GetName())
		if policy := s.openHostPolicy(ctx, object); policy != nil {
			policies = append(policies, policy)
		}
	}
	if len(policies) == 0 || s.offline() {
		return nil
	}
	err = s.planHosts(ctx, st, policies)
	if apierrors.IsForbidden(err) && !s.whole && len(s.world.files[hostPolicyKind.GroupKind()]) == 0 {
		s.unread[hostPolicyKind.Kind] = err
		return nil
	}
	return err
}

func (s *session) planHosts(ctx context.Context, st *hostInputs, policies []*hostPolicy) error {
	if err := st.load(ctx); err != nil {
		return err
	}
	for _, policy := range policies {
		if err := s.planNodes(ctx, st, policy); err != nil {
			return err
		}
	}
	for _, policy := range policies {
		s.compareHosts(ctx, st, policy)
	}
	return nil
}

func (s *session) openHostPolicy(ctx context.Context, object *unstructured.Unstructured) *hostPolicy {
	if !s.serves(object) || object.GetDeletionTimestamp() != nil {
		return nil
	}
	s.world.touched = false
	_, err := s.world.get(ctx, hostPolicyKind, "", object.GetName())
	policy, typed := &hostPolicy{object: object, touched: s.world.touched}, &v1alpha1.HostPolicy{}
	if err == nil {
		err = hostplan.Decode(object, typed)
	}
	if err == nil {
		policy.Planner, err = hostplan.NewPlanner(s.providers, typed)
	}
	if err == nil {
		err = policy.Check(ctx)
	}
	if err == nil {
		return policy
	}
	if s.concerned() {
		s.fail(rendering.RefOf(object), err)
	}
	return nil
}

func (st *hostInputs) load(ctx context.Context) error {
	nodes, err := st.Read(ctx, provider.Need{Kind: hostplan.NodeKind})
	if err != nil {
		return err
	}
	st.nodes = sets.New[string]()
	for _, node := range nodes {
		st.nodes.Insert(node.GetName())
	}
	records, err := listAs[v1alpha1.ArrayHost](ctx, st.world, v1alpha1.GroupVersion.WithKind("ArrayHost"))
	if err != nil {
		return err
	}
	st.records, st.holders = map[string][]v1alpha1.ArrayHost{}, map[string][]v1alpha1.ArrayHost{}
	for _, record := range records {
		st.nodes.Insert(record.Spec.NodeName)
		st.records[record.Spec.NodeName] = append(st.records[record.Spec.NodeName], *record)
		for _, holding := range hostplan.ResourceKeys(record.Spec.ArrayID, record.Status.HostName,
			record.Status.Ports) {
			st.holders[holding] = append(st.holders[holding], *record)
		}
	}
	attachments, err := listAs[storagev1.VolumeAttachment](ctx, st.world,
		storagev1.SchemeGroupVersion.WithKind("VolumeAttachment"))
	st.attachments = map[string][]*storagev1.VolumeAttachment{}
	for _, attachment := range attachments {
		st.attachments[attachment.Spec.NodeName] = append(st.attachments[attachment.Spec.NodeName], attachment)
	}
	return err
}

func listAs[T any](ctx context.Context, w *world, kind schema.GroupVersionKind) ([]*T, error) {
	objects, err := w.list(ctx, inputs.Query{Kind: kind})
	typed := make([]*T, len(objects))
	for i, object := range objects {
		if typed[i], err = decode[T](object); err != nil {
			return nil, err
		}
	}
	return typed, err
}

// planNodes plans every node, since one that the files do not lead to may still
// have another's ports.
func (s *session) planNodes(ctx context.Context, st *hostInputs, policy *hostPolicy) error {
	for _, name := range slices.Sorted(maps.Keys(st.nodes)) {
		s.world.touched = policy.touched
		demands, err := st.demands(ctx, policy, name)
		if err != nil {
			return err
		}
		node, err := policy.Plan(ctx, st, name, demands, st.records[name])
		if err != nil {
			return err
		}
		st.ports.Claim(hostplan.Claimant{Policy: policy.Policy.Name, Node: name}, node.Host.Ports)
		if s.concerned() {
			policy.nodes = append(policy.nodes, node)
		}
	}
	return nil
}

func (st *hostInputs) demands(ctx context.Context, policy *hostPolicy, node string) ([]hostplan.Demand, error) {
	if policy.Policy.Spec.Mode == v1alpha1.HostModeEager {
		return policy.ClassDemands(ctx, st)
	}
	var demands []hostplan.Demand
	for _, attachment := range st.attachments[node] {
		if !slices.Contains(policy.Drivers, attachment.Spec.Attacher) || attachment.DeletionTimestamp != nil {
			continue
		}
		// An attachment without a UID comes from the files.
		st.world.touched = st.world.touched || attachment.UID == ""
		var volume *corev1.PersistentVolume
		if name := attachment.Spec.Source.PersistentVolumeName; name != nil {
			object, err := st.world.get(ctx, volumeKind, "", *name)
			if err != nil {
				return nil, err
			}
			if volume, err = decode[corev1.PersistentVolume](object); err != nil {
				return nil, err
			}
		}
		demands = append(demands, hostplan.FromAttachment(attachment, volume))
	}
	return demands, nil
}

// hostWorld is the world as [hostplan.World].
type hostWorld struct{ world *world }

func (w hostWorld) Read(ctx context.Context, need provider.Need) ([]*unstructured.Unstructured, error) {
	return w.world.list(ctx, inputs.QueryFor(need))
}

func (w hostWorld) Secret(ctx context.Context, ref provider.SecretRef) (provider.Credentials, error) {
	object, err := w.world.get(ctx, corev1.SchemeGroupVersion.WithKind("Secret"), ref.Namespace, ref.Name)
	if err != nil {
		return nil, err
	}
	if object == nil {
		return nil, status.Waitingf(v1alpha1.ReasonSecretMissing, "Secret %s does not exist; create it", ref)
	}
	secret, err := decode[corev1.Secret](object)
	if err != nil {
		return nil, err
	}
	credentials := provider.Credentials{}
	for key, value := range secret.Data {
		credentials[key] = string(value)
	}
	maps.Copy(credentials, secret.StringData)
	return credentials, nil
}
