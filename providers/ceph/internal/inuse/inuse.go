// Package inuse keeps a source from being deleted while PersistentVolumes depend on it.
package inuse

import (
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/providers/ceph/internal/object"
)

const (
	// forceAnnotation lets a source go although volumes use it.
	forceAnnotation = "orlop.dev/delete-in-use"
	maxNamed        = 5
)

// Volume is how a PersistentVolume is reached. It is zero for one without a CSI driver.
type Volume struct {
	Driver     string `json:"driver"`
	Attributes struct {
		ClusterID string `json:"clusterID"`
	} `json:"volumeAttributes"`
}

type persistentVolume struct {
	Metadata struct {
		Name string `json:"name"`
	} `json:"metadata"`
	Spec struct {
		CSI Volume `json:"csi"`
	} `json:"spec"`
}

// Hold says why the deletion of source must wait, or returns "". It reads every
// PersistentVolume, so call it only for a source that is being deleted.
func Hold(in *object.Inputs, kind provider.Kind, source metav1.ObjectMeta, uses func(Volume) bool) string {
	if source.Annotations[forceAnnotation] == "true" {
		return ""
	}
	var users []string
	for _, volume := range object.List[persistentVolume](in, object.PersistentVolume, "") {
		if uses(volume.Spec.CSI) {
			users = append(users, volume.Metadata.Name)
		}
	}
	if len(users) == 0 {
		return ""
	}
	named := strings.Join(users[:min(len(users), maxNamed)], ", ")
	if more := len(users) - maxNamed; more > 0 {
		named += fmt.Sprintf(" and %d more", more)
	}
	return fmt.Sprintf("%s %s is in use, and stays until these PersistentVolumes are deleted: %s; "+
		"to delete it anyway, run: kubectl -n %s annotate %s.%s %[2]s %[7]s=true",
		kind.Kind, source.Name, named, source.Namespace, kind.Resource, kind.Group(), forceAnnotation)
}
