package admin

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/share/plan"
	"github.com/orlop-storage/orlop/core/internal/share/survey"
)

func TestAVolumeFilterFollowsRestoredCopies(t *testing.T) {
	site := &survey.Result{}
	// A copy comes before its original, so that one round does not find them all.
	for _, share := range []struct{ name, backend, volume, copyOf string }{
		{"second-copy", "b", "v3", "b/v2"}, {"copy", "b", "v2", "a/v1/folder"},
		{"original", "a", "v1", ""}, {"namesake", "b", "v1", ""},
	} {
		object, volume := &v1alpha1.Share{}, &corev1.PersistentVolume{}
		object.Name, object.Annotations = share.name, map[string]string{v1alpha1.AnnotationCopyOf: share.copyOf}
		volume.Name, volume.Labels = share.name, map[string]string{v1alpha1.LabelManagedBy: apply.DefaultName}
		volume.Annotations = map[string]string{
			v1alpha1.AnnotationOwner:   plan.OwnerOf(share.name).String(),
			v1alpha1.AnnotationBackend: share.backend, v1alpha1.AnnotationVolume: share.volume,
		}
		site.Shares, site.Volumes = append(site.Shares, &survey.Share{Object: object}), append(site.Volumes, volume)
	}
	for filter, want := range map[string][]string{
		"":     {"second-copy", "copy", "original", "namesake"},
		"v1":   {"second-copy", "copy", "original", "namesake"},
		"a/v1": {"second-copy", "copy", "original"},
		"b/v1": {"namesake"},
		"v2":   {"second-copy", "copy"},
		"v":    nil,
	} {
		var got []string
		isWanted := AccessFilter{Volume: filter}.volumes(site, "")
		for _, volume := range site.Volumes {
			if isWanted(volume) {
				got = append(got, volume.Name)
			}
		}
		assert.Equal(t, want, got, filter)
	}
}
