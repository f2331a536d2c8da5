package restorer

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backup/kube"
	"github.com/orlop-storage/orlop/core/internal/backup/mover"
	"github.com/orlop-storage/orlop/core/internal/backup/rewrite"
	"github.com/orlop-storage/orlop/core/internal/kube/pv"
)

// labelFilledBy names, on a PV, the task that has filled it.
const labelFilledBy = "orlop.dev/filled-by"

// moved reports whether a repository has the files of an archived claim.
func (r *Restorer) moved(claim kube.Key) bool { return r.plan.saved[claim].Restic != nil }

// keepMoved handles a claim that exists and whose data is in a repository. No Job can fill it in place.
func (r *Restorer) keepMoved(live kube.Object) error {
	if r.created(live) {
		r.notePaths(nil)
	} else if r.asksToRefill() {
		return failf("no Job can mount it to fill it in place, as it is no Share's; delete the claim, " +
			"or map the namespace")
	}
	return nil
}

// startFromRepository has a Job fill a new volume in the movers' namespace, and points the claim at that.
func (r *Restorer) startFromRepository(ctx context.Context, it *item) error {
	name := it.archived.Namespace + "/" + it.archived.Name
	if slices.Contains(r.FailedClaims(), name) {
		return failf("its data did not come back")
	}
	err := r.fillNewVolume(ctx, it)
	if errors.As(err, new(objectError)) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.failedClaims.Insert(name)
	}
	return err
}

func (r *Restorer) fillNewVolume(ctx context.Context, it *item) error {
	old, _ := r.volumeOf(it.archived)
	class, _ := r.plan.classes.forEmpty(r.classOf(it.archived), it.archived, old)
	if !r.plan.classes[class].provisions() {
		return failf("the cluster has no StorageClass %q that makes volumes; choose one with storageClassMapping",
			class)
	}
	rewrite.SetClass(it.fields, class)
	it.note = "with the backup's files, in a new volume of the class " + class
	if err := r.refuseFreeVolumes(ctx, it, class, false); err != nil || r.DryRun != nil {
		return err
	}
	saved := r.plan.saved[it.archived.Key()]
	task := r.newTask("fill "+it.String(), saved)
	r.totalBytes.Add(saved.Bytes())

	var filled string
	query := kube.Query{Labels: labelFilledBy + "=" + task.Name()}
	err := r.Cluster.List(ctx, kube.Volume, query, func(o kube.Object) error {
		filled = o.Text("metadata.name")
		return nil
	})
	switch {
	case err != nil:
	case filled != "": // An earlier pass was cut off.
		r.bytes.Add(saved.Bytes())
		err = r.Mover.Discard(ctx, task)
	default:
		task.Volume = &mover.Volume{
			Backend: r.plan.classes[class].provisioner, Claim: claimForJob(it.archived, old, class),
		}
		task.Then = func(ctx context.Context, volume *corev1.PersistentVolume) error {
			filled = volume.Name
			return r.reserveForClaim(ctx, volume, it.target, task.Name())
		}
		request := r.requestFor(saved)
		request.Overwrite, request.WithRoot = true, true
		_, err = r.restoreFiles(ctx, it.String(), task, saved, request)
	}
	it.fields.Set(filled, "spec", "volumeName")
	return err
}

// claimForJob asks for a volume that the Job can write, that has room for all of the old one, and that suits the claim.
func claimForJob(claim, old kube.Object, class string) corev1.PersistentVolumeClaimSpec {
	size, _ := claim.Quantity("spec.resources.requests.storage") // If it has none, the API server says so.
	if had, err := old.Quantity("spec.capacity.storage"); err == nil && had.Cmp(size) > 0 {
		size = had
	}
	spec := corev1.PersistentVolumeClaimSpec{StorageClassName: &class}
	spec.Resources.Requests = corev1.ResourceList{corev1.ResourceStorage: size}
	for _, mode := range claim.Texts("spec.accessModes") {
		spec.AccessModes = append(spec.AccessModes, corev1.PersistentVolumeAccessMode(mode))
	}
	if slices.Equal(spec.AccessModes, []corev1.PersistentVolumeAccessMode{corev1.ReadOnlyMany}) {
		spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce, corev1.ReadOnlyMany}
	}
	if attributes := claim.Text("spec.volumeAttributesClassName"); attributes != "" {
		spec.VolumeAttributesClassName = &attributes
	}
	return spec
}

// reserveForClaim takes a volume from the Job's claim, and reserves it for the one that is about to be made.
func (r *Restorer) reserveForClaim(
	ctx context.Context, volume *corev1.PersistentVolume, claim kube.Key, task string,
) error {
	patch, err := json.Marshal(map[string]any{
		"metadata": map[string]any{
			"uid": volume.UID, "labels": map[string]string{labelFilledBy: task},
			"annotations": map[string]string{
				v1alpha1.AnnotationRestoreName: r.Restore.Name,
				pv.AnnotationFilledFor:         claim.Namespace + "/" + claim.Name,
			},
		},
		"spec": map[string]any{
			"claimRef": map[string]any{
				"namespace": claim.Namespace, "name": claim.Name, "uid": nil, "resourceVersion": nil,
			},
		},
	})
	if err != nil {
		return err
	}
	return r.Cluster.Patch(ctx, kube.Object{Resource: kube.Volume, Name: volume.Name}, patch)
}

// DiscardUnclaimed has Kubernetes delete each PV that a Restore filled but made no claim for.
// Otherwise a later claim of that name would get the backup's data unasked.
func DiscardUnclaimed(ctx context.Context, cluster *kube.Cluster, restore *v1alpha1.Restore) error {
	return cluster.List(ctx, kube.Volume, kube.Query{Labels: labelFilledBy}, func(volume kube.Object) error {
		namespace, name := volume.Text("spec.claimRef.namespace"), volume.Text("spec.claimRef.name")
		if volume.Annotation(v1alpha1.AnnotationRestoreName) != restore.Name ||
			volume.Text("spec.claimRef.uid") != "" ||
			volume.Annotation(pv.AnnotationFilledFor) != namespace+"/"+name ||
			volume.Meta("creationTimestamp") < restore.CreationTimestamp.UTC().Format(time.RFC3339) {
			return nil
		}
		claim, _, err := cluster.Find(ctx, kube.Claim, namespace, name)
		if err != nil || claim.Text("spec.volumeName") == volume.Name {
			return err
		}
		// With a UID that no claim has, the PV counts as released.
		const release = `{"metadata":{"resourceVersion":%q},
			"spec":{"persistentVolumeReclaimPolicy":"Delete","claimRef":{"uid":%q}}}`
		return cluster.Patch(ctx, volume, fmt.Appendf(nil, release, volume.Meta("resourceVersion"), restore.UID))
	})
}
