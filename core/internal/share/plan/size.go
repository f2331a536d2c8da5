package plan

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/provider"
)

// size is a PV's capacity, and the Share's capacity that its volume was last made or grown for.
// sizedFor is empty where volumes have no size.
type size struct {
	capacity resource.Quantity
	sizedFor string
}

func statedSize(live *corev1.PersistentVolume) size {
	return size{live.Spec.Capacity.Storage().DeepCopy(), live.Annotations[v1alpha1.AnnotationSizedFor]}
}

// sizedFor reads [v1alpha1.AnnotationSizedFor] of a PV, which may be nil.
func sizedFor(live *corev1.PersistentVolume) (_ resource.Quantity, sized bool) {
	if live == nil {
		return resource.Quantity{}, false
	}
	capacity, err := resource.ParseQuantity(live.Annotations[v1alpha1.AnnotationSizedFor])
	return capacity, err == nil
}

func (g *grant) wanted() *resource.Quantity { return new(g.share.Share.Spec.Capacity.DeepCopy()) }

// driverGrows reports whether the CSI driver grows the volume, and not the provider. live may be nil.
func (g *grant) driverGrows(live *corev1.PersistentVolume) bool {
	return g.planned.DriverGrows && g.classOf(live, nil) != ""
}

// needsGrowth reports whether the volume of a PV, which may be nil, is too small.
func (g *grant) needsGrowth(live *corev1.PersistentVolume) bool {
	_, sized := sizedFor(live)
	return sized && g.wanted().Cmp(*live.Spec.Capacity.Storage()) > 0
}

// sizeOf returns the real size of the volume or, where volumes have none, the
// Share's capacity. live is the PV that is kept, or nil.
func (g *grant) sizeOf(live *corev1.PersistentVolume) size {
	wanted, actual := g.wanted(), resource.NewQuantity(g.made.CapacityBytes, resource.BinarySI)
	before, sized := sizedFor(live)
	// After the driver has grown the volume, the PV is newer than the backend's last answer.
	if sized && (actual.IsZero() || g.driverGrows(live) && live.Spec.Capacity.Storage().Cmp(*actual) > 0) {
		actual = new(live.Spec.Capacity.Storage().DeepCopy())
	}
	switch told := g.made.CapacityBytes > 0 && !g.driverGrows(live); {
	case actual.IsZero():
		return size{capacity: *wanted}
	case actual.Cmp(*wanted) == 0:
		return size{*wanted, wanted.String()}
	case g.made.ResizeErr == nil && actual.Cmp(*wanted) > 0 && (told || before.Cmp(*wanted) <= 0):
		return size{*actual, wanted.String()} // The backend has rounded it up.
	case sized:
		return size{*actual, before.String()}
	default:
		return size{*actual, actual.String()}
	}
}

// availableCapacity is the Share's capacity, but no more than the volume has.
func (g *grant) availableCapacity() resource.Quantity {
	if actual := g.made.CapacityBytes; actual > 0 && g.wanted().CmpInt64(actual) > 0 {
		return *resource.NewQuantity(actual, resource.BinarySI)
	}
	return *g.wanted()
}

// requestOf returns what a claim that exists is to request. Raising that has the CSI
// driver grow the file system. Kubernetes allows it for a bound claim with a class,
// and lets it be lowered again only to above the size that the claim has.
func (g *grant) requestOf(claim *corev1.PersistentVolumeClaim) resource.Quantity {
	request, wanted := claim.Spec.Resources.Requests.Storage().DeepCopy(), g.wanted()
	ready := g.planned.DriverGrows || g.made.CapacityBytes > 0 && wanted.CmpInt64(g.made.CapacityBytes) <= 0
	if ready && g.classOf(nil, claim) != "" && claim.Status.Phase == corev1.ClaimBound &&
		claim.Spec.VolumeName == g.volumeName && wanted.Cmp(*claim.Status.Capacity.Storage()) > 0 {
		return *wanted
	}
	return request
}

// checkSize says why a bound pair does not have the Share's capacity.
func (g *grant) checkSize(live *corev1.PersistentVolume, claim *corev1.PersistentVolumeClaim, s size) error {
	wanted, usable := g.wanted(), claim.Status.Capacity.Storage()
	before, _ := resource.ParseQuantity(s.sizedFor)
	switch {
	case g.made.ResizeErr != nil:
		return g.made.ResizeErr
	case s.sizedFor == "":
		return nil
	case before.Cmp(*wanted) > 0:
		return provider.Invalidf("spec.capacity", "volume %s has %s, and cannot shrink to %s; raise it again",
			g.out.Volume, &s.capacity, wanted)
	case !g.driverGrows(live) && s.capacity.Cmp(*wanted) < 0:
		return provider.Errorf(provider.CodeUnsupported, "volume %s has %s, and its provider does not grow it to %s",
			g.out.Volume, &s.capacity, wanted)
	case usable.IsZero() || usable.Cmp(*wanted) >= 0:
		return nil
	case g.classOf(nil, claim) != "":
		return g.awaitResize(claim)
	case !isBlock(claim.Spec.VolumeMode):
		g.out.Note = fmt.Sprintf("its volume has %s, but the file system has not grown from %s, "+
			"since the claim has no StorageClass", &s.capacity, usable)
	}
	return nil
}

// awaitResize passes on what the driver's resizer and the kubelet say on a claim.
func (g *grant) awaitResize(claim *corev1.PersistentVolumeClaim) error {
	for _, condition := range claim.Status.Conditions {
		if failed := condition.Type == corev1.PersistentVolumeClaimControllerResizeError ||
			condition.Type == corev1.PersistentVolumeClaimNodeResizeError; failed {
			return status.Waitingf(v1alpha1.ReasonResizeFailed, "the CSI driver cannot grow claim %s/%s to %s: %s",
				claim.Namespace, claim.Name, g.wanted(), condition.Message)
		}
	}
	for _, condition := range claim.Status.Conditions {
		if condition.Type == corev1.PersistentVolumeClaimFileSystemResizePending {
			g.out.Note = "its file system has not grown yet, and does when a pod mounts it"
			return nil
		}
	}
	return status.Waitingf(v1alpha1.ReasonResizing, "claim %s/%s waits for the CSI driver to grow it to %s",
		claim.Namespace, claim.Name, g.wanted())
}
