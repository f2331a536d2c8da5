package plan_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

// key names an object, or a volume, whose namespace is its account.
type key struct{ kind, namespace, name string }

func (k key) String() string { return k.kind + " " + path.Join(k.namespace, k.name) }

const (
	volumeKind  = "Volume"
	pvKind      = "PersistentVolume"
	claimKind   = "PersistentVolumeClaim"
	requestKind = "VolumeRequest"
)

// state is what a site holds, in the cluster and at the backend.
type state struct {
	objects map[key]client.Object
	// volumes holds the UID of the Share that each was made for.
	volumes map[key]string
}

func (s *site) state(t testbed.T) state {
	now := state{objects: map[key]client.Object{}, volumes: map[key]string{}}
	for kind, list := range map[string]client.ObjectList{
		"Backend": &v1alpha1.BackendList{}, "Share": &v1alpha1.ShareList{}, "Pod": &corev1.PodList{},
		pvKind: &corev1.PersistentVolumeList{}, claimKind: &corev1.PersistentVolumeClaimList{},
		requestKind: &v1alpha1.VolumeRequestList{},
	} {
		require.NoError(t, s.Client.List(context.Background(), list))
		items, err := meta.ExtractList(list)
		require.NoError(t, err)
		for _, item := range items {
			object := item.(client.Object)
			if at := (key{kind, object.GetNamespace(), object.GetName()}); s.has(at) {
				now.objects[at] = object
			}
		}
	}
	for _, account := range accounts {
		pager := storage(t).Client(t, account).NewListContainersPager(&azblob.ListContainersOptions{
			Prefix: new(s.name + "-"), Include: azblob.ListContainersInclude{Metadata: true},
		})
		for pager.More() {
			page, err := pager.NextPage(context.Background())
			require.NoError(t, err)
			for _, item := range page.ContainerItems {
				at := key{volumeKind, account, *item.Name}
				if now.volumes[at] = ""; item.Metadata["orlop_share_uid"] != nil {
					now.volumes[at] = *item.Metadata["orlop_share_uid"]
				}
			}
		}
	}
	return now
}

func (s *site) has(at key) bool {
	return strings.HasPrefix(at.namespace, s.name+"-") || strings.HasPrefix(at.name, s.name+"-")
}

// rest waits until neither the host nor Kubernetes has work left that they could do.
func (s *site) rest() {
	s.t.Helper()
	s.Eventually(func(t testbed.T) {
		require.Empty(t, s.state(t).busy())
		if s.host.Process.Running() {
			s.host.WaitIdle()
			require.Empty(t, s.state(t).busy())
		}
	})
}

// busy names what is under way.
func (s state) busy() (names []string) {
	for at, object := range s.objects {
		going, underWay := object.GetDeletionTimestamp() != nil, false
		switch object := object.(type) {
		case *v1alpha1.Backend:
			underWay = isUnderWay(object, object.Status.CommonStatus)
		case *v1alpha1.Share:
			underWay = isUnderWay(object, object.Status.CommonStatus)
		case *corev1.PersistentVolume:
			ref := object.Spec.ClaimRef
			claim := s.objects[key{claimKind, ref.Namespace, ref.Name}]
			bound := object.Status.Phase == corev1.VolumeBound
			underWay = going && !bound || bound && (claim == nil || claim.GetUID() != ref.UID)
		case *corev1.PersistentVolumeClaim:
			volume, exists := s.objects[key{pvKind, "", object.Spec.VolumeName}].(*corev1.PersistentVolume)
			underWay = going && s.objects[key{"Pod", at.namespace, "on-" + at.name}] == nil ||
				exists && volume.Spec.ClaimRef.Name == at.name && volume.Spec.ClaimRef.UID == ""
		}
		if underWay {
			names = append(names, at.String())
		}
	}
	return names
}

func isUnderWay(object client.Object, status v1alpha1.CommonStatus) bool {
	ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady)
	_, paused := object.GetAnnotations()[v1alpha1.AnnotationPaused]
	return ready == nil || ready.ObservedGeneration != object.GetGeneration() ||
		paused != (ready.Reason == v1alpha1.ReasonPaused) && (paused || !strings.HasPrefix(ready.Message, "tenant ")) ||
		ready.Reason == v1alpha1.ReasonBinding || ready.Reason == v1alpha1.ReasonProgressing
}

// changes maps what has changed to how, in the words of a plan.
type changes map[key]string

func (c changes) lines() (lines []string) {
	for at, action := range c {
		lines = append(lines, fmt.Sprintf("%s: %s", at, action))
	}
	slices.Sort(lines)
	return lines
}

// since returns what has happened between two states.
func (s state) since(before state) changes {
	happened := changes{}
	for at, old := range before.objects {
		object := s.objects[at]
		switch {
		case object == nil, object.GetDeletionTimestamp() != nil && old.GetDeletionTimestamp() == nil:
			happened[at] = "delete"
		case object.GetUID() != old.GetUID():
			happened[at] = "replace"
		case isManaged(object) && !isManaged(old):
			happened[at] = "adopt"
		case !isManaged(object) && isManaged(old):
			happened[at] = "release"
		case content(object) != content(old):
			happened[at] = "update"
		}
	}
	for at := range s.objects {
		if before.objects[at] == nil {
			happened[at] = "create"
		}
	}
	for at := range s.volumes {
		if _, existed := before.volumes[at]; !existed {
			happened[at] = "create"
		}
	}
	for at := range before.volumes {
		if _, exists := s.volumes[at]; !exists {
			happened[at] = "delete"
		}
	}
	return happened
}

func isManaged(object client.Object) bool { return object.GetLabels()[v1alpha1.LabelManagedBy] != "" }

// content is an object without its status, and without what Orlop and Kubernetes note on it.
func content(object client.Object) string {
	var spec any
	var annotations map[string]string
	labels := maps.Clone(object.GetLabels())
	maps.DeleteFunc(labels, func(name, _ string) bool { return strings.HasPrefix(name, "orlop.dev/") })
	switch object := object.(type) {
	case *v1alpha1.Backend:
		spec = object.Spec
	case *v1alpha1.Share:
		spec, annotations = object.Spec, map[string]string{}
		for _, name := range []string{v1alpha1.AnnotationPaused, v1alpha1.AnnotationReleaseClaims} {
			annotations[name] = object.Annotations[name]
		}
	case *corev1.PersistentVolumeClaim:
		// A plan shows the finalizers that Shares put on their first claim.
		spec = []any{object.Spec, fmt.Sprint(slices.DeleteFunc(slices.Clone(object.Finalizers), func(name string) bool {
			return !strings.HasPrefix(name, v1alpha1.FinalizerSharedPrefix)
		}))}
	case *corev1.PersistentVolume:
		copied := object.Spec.DeepCopy()
		copied.ClaimRef.ResourceVersion = ""
		spec = copied
	}
	encoded, _ := json.Marshal([]any{spec, fmt.Sprint(labels), annotations, object.GetOwnerReferences()})
	return string(encoded)
}

// dataOf returns the account and container that a claim leads to, or "".
func (s state) dataOf(claim key) string {
	object, exists := s.objects[claim].(*corev1.PersistentVolumeClaim)
	if !exists {
		return ""
	}
	volume, exists := s.objects[key{pvKind, "", object.Spec.VolumeName}].(*corev1.PersistentVolume)
	if !exists {
		return ""
	}
	secret := strings.TrimSuffix(volume.Spec.CSI.NodeStageSecretRef.Name, "-again")
	return secret + "/" + volume.Spec.CSI.VolumeAttributes["containerName"]
}

// accountOf returns the account that a Backend leads to, or "".
func (s state) accountOf(name string) string {
	if backend, exists := s.objects[key{"Backend", "", name}].(*v1alpha1.Backend); exists {
		return strings.TrimSuffix(backend.Spec.SecretRef.Name, "-again")
	}
	return ""
}

// awaitsDeletion reports whether a Backend is to delete a volume when a deletionDelay ends.
func (s state) awaitsDeletion(volume key) bool {
	isIt := func(pending v1alpha1.PendingVolume) bool { return pending.Name == volume.name }
	hasIt := func(deletion v1alpha1.PendingDeletion) bool { return slices.ContainsFunc(deletion.Volumes, isIt) }
	for at, object := range s.objects {
		backend, isBackend := object.(*v1alpha1.Backend)
		if isBackend && s.accountOf(at.name) == volume.namespace &&
			slices.ContainsFunc(backend.Status.PendingDeletions, hasIt) {
			return true
		}
	}
	return false
}

// inUse reports whether a claim of the Share that made a volume leads to it.
func (s state) inUse(volume key) bool {
	for at, object := range s.objects {
		name := strings.TrimPrefix(object.GetAnnotations()[v1alpha1.AnnotationOwner], "Share.orlop.dev/")
		owner := s.objects[key{"Share", "", name}]
		if owner != nil && string(owner.GetUID()) == s.volumes[volume] &&
			s.dataOf(at) == volume.namespace+"/"+volume.name {
			return true
		}
	}
	return false
}

func (c changes) without(other changes) changes {
	rest := maps.Clone(c)
	maps.DeleteFunc(rest, func(at key, action string) bool { return other[at] == action })
	return rest
}
