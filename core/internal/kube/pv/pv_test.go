package pv_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/orlop-storage/orlop/core/internal/kube/pv"
)

func TestAVolumeIsProvisionedOnlyForTheClaimInItsName(t *testing.T) {
	const claim = "0b5e3a1c-77aa-4d2e-9c10-5f6e7d8c9b0a"
	for name, want := range map[string]bool{
		"pvc-" + claim: true, "site-a-" + claim: true, "pvc-0b5e3a1c77aa": true,
		"pvc-0b5e": false, "pvc-" + claim + "-copy": false, "models": false,
		"pvc-1b5e3a1c-77aa-4d2e-9c10-5f6e7d8c9b0a": false,
	} {
		volume := &corev1.PersistentVolume{}
		volume.Name = name
		assert.False(t, pv.ProvisionedFor(volume, claim), "%s, written by hand", name)
		volume.Annotations = map[string]string{"pv.kubernetes.io/provisioned-by": "driver"}
		assert.Equal(t, want, pv.ProvisionedFor(volume, claim), name)
	}
}

func TestAVolumeThatARestoreFilledIsOnlyThatClaims(t *testing.T) {
	volume, claim := &corev1.PersistentVolume{}, &corev1.PersistentVolumeClaim{}
	claim.Namespace, claim.Name = "ml", "models"
	for filledFor, want := range map[string]bool{"ml/models": true, "web/models": false, "ml/other": false, "": false} {
		volume.Annotations = map[string]string{pv.AnnotationFilledFor: filledFor}
		assert.Equal(t, want, pv.MadeFor(volume, claim), filledFor)
	}
}

func TestAnySignOfReadOnlyCounts(t *testing.T) {
	for name, change := range map[string]func(*corev1.PersistentVolumeSpec){
		"the source": func(s *corev1.PersistentVolumeSpec) { s.CSI.ReadOnly = true },
		"an option":  func(s *corev1.PersistentVolumeSpec) { s.MountOptions = []string{"hard,ro"} },
		"the modes":  func(s *corev1.PersistentVolumeSpec) { s.AccessModes = s.AccessModes[:1] },
	} {
		volume := &corev1.PersistentVolume{}
		volume.Spec.CSI = &corev1.CSIPersistentVolumeSource{}
		volume.Spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadOnlyMany, corev1.ReadWriteOnce}
		assert.True(t, pv.IsWritable(volume))
		change(&volume.Spec)
		assert.False(t, pv.IsWritable(volume), name)
	}
}
