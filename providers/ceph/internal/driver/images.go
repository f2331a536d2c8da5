package driver

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/providers/ceph/internal/api"
	"github.com/orlop-storage/orlop/providers/ceph/internal/object"
)

// The keys of an image set.
const (
	pluginImage           = "plugin"
	addonsImage           = "addons"
	provisionerImage      = "provisioner"
	attacherImage         = "attacher"
	resizerImage          = "resizer"
	snapshotterImage      = "snapshotter"
	extraSnapshotterImage = "ex-snapshotter"
	registrarImage        = "registrar"
	metadataImage         = "snapshot-metadata"
)

const sigStorage = "registry.k8s.io/sig-storage/"

var builtInImages = map[string]string{
	pluginImage:           "quay.io/cephcsi/cephcsi:v3.17.0",
	addonsImage:           "quay.io/csiaddons/k8s-sidecar:v0.14.0",
	provisionerImage:      sigStorage + "csi-provisioner:v6.2.0",
	attacherImage:         sigStorage + "csi-attacher:v4.12.0",
	resizerImage:          sigStorage + "csi-resizer:v2.1.0",
	snapshotterImage:      sigStorage + "csi-snapshotter:v8.5.0",
	extraSnapshotterImage: "",
	registrarImage:        sigStorage + "csi-node-driver-registrar:v2.17.0",
	metadataImage:         sigStorage + "csi-snapshot-metadata:v1.0.0",
}

// imageSet is a reference to a ConfigMap of images, and what it led to.
type imageSet struct {
	namespace, name string
	namedBy         string
	configMap       *corev1.ConfigMap
}

func readImageSet(in *object.Inputs, namespace string, ref *api.Reference, namedBy string) []imageSet {
	if ref == nil || ref.Name == "" {
		return nil
	}
	return []imageSet{{
		namespace: namespace,
		name:      ref.Name,
		namedBy:   namedBy,
		configMap: object.Get[corev1.ConfigMap](in, object.ConfigMap, namespace, ref.Name),
	}}
}

// layerImages lays each set over the built-in images, key by key.
func layerImages(sets []imageSet, answer *object.Answer) (map[string]string, error) {
	images := maps.Clone(builtInImages)
	for _, set := range sets {
		if set.configMap == nil {
			return nil, provider.Errorf(provider.CodeNotFound,
				"ConfigMap %s/%s does not exist; create it, or change %s",
				set.namespace, set.name, set.namedBy)
		}
		for _, key := range slices.Sorted(maps.Keys(set.configMap.Data)) {
			if _, known := builtInImages[key]; !known {
				answer.Warnf(reasonIgnored, "key %q of ConfigMap %s/%s names no image; the keys are %s",
					key, set.namespace, set.name, strings.Join(slices.Sorted(maps.Keys(builtInImages)), ", "))
				continue
			}
			image := strings.TrimSpace(set.configMap.Data[key])
			if key != extraSnapshotterImage { // Only that container is turned off by an empty image.
				image = cmp.Or(image, images[key])
			}
			images[key] = image
		}
	}
	return images, nil
}
