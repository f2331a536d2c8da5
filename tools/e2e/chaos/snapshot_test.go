package chaos_test

import (
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// ignoredFields has the kinds that are compared, and the fields in which any two runs may differ.
var ignoredFields = map[string][]string{
	// A PV that replaces another has a handle of its own, and the array chooses its volumes' ids.
	"v1/PersistentVolume": {
		"spec claimRef uid", "spec claimRef resourceVersion", "status lastPhaseTransitionTime",
		"spec csi volumeHandle", "metadata annotations orlop.dev/handle-suffix", "metadata labels orlop.dev/hash",
		"metadata annotations orlop.dev/volume-id", "metadata annotations orlop.dev/volume-context",
	},
	// A claim keeps its first request.
	"v1/PersistentVolumeClaim": {
		"spec resources", "status capacity", "metadata labels orlop.dev/hash", "metadata annotations orlop.dev/nudges",
	},
	"v1/ConfigMap":       nil,
	"v1/Service":         {"spec clusterIP", "spec clusterIPs"},
	"apps/v1/Deployment": {"status", "metadata annotations deployment.kubernetes.io/revision"},
	"apps/v1/DaemonSet":  {"status", "metadata annotations deprecated.daemonset.template.generation"},

	"storage.k8s.io/v1/CSIDriver":        nil,
	"networking.k8s.io/v1/NetworkPolicy": nil,
	"csi.ceph.io/v1/Driver":              nil,
	"orlop.dev/v1alpha1/Share": {
		"status history", "status accepted perTenant", "status volumes", "metadata annotations orlop.dev/offer",
	},
	"orlop.dev/v1alpha1/VolumeOffer":   nil,
	"orlop.dev/v1alpha1/VolumeRequest": nil,
	"orlop.dev/v1alpha1/Backend":       {"spec config", "status id", "status pendingDeletions"},
	"orlop.dev/v1alpha1/HostPolicy":    {"spec config"},
	"orlop.dev/v1alpha1/ArrayHost":     nil,
}

var alwaysIgnored = []string{
	"metadata uid", "metadata resourceVersion", "metadata generation", "metadata creationTimestamp",
	"metadata managedFields", "metadata ownerReferences", "metadata annotations orlop.dev/admitted",
	"status conditions", "status observedGeneration",
}

var (
	// A first claim's PV is named after its UID, and its finalizer after the Share.
	firstClaimIDs = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|shared-[0-9a-f]{16}`)
	// The name of an offer's Share ends in a hash that depends on which names were taken, and more is made of that.
	hashes = regexp.MustCompile(`[0-9a-f]{12,}`)
)

// snapshot describes the cluster and the array by object, without what tells any two runs apart.
func (s *site) snapshot() map[string]string {
	texts := map[string]string{}
	for kind, ignored := range ignoredFields {
		for _, object := range s.list(kind) {
			isNamedAfterUID := strings.HasPrefix(object.GetName(), "orlop-share-")
			if object.GetNamespace() == "kube-system" || object.GetName() == "kubernetes" || isNamedAfterUID {
				continue
			}
			name := object.GetKind() + " " + path.Join(object.GetNamespace(), object.GetName())
			text := s.describe(object, ignored)
			if strings.Contains(text, "offer-") {
				name, text = hashes.ReplaceAllString(name, "HASH"), hashes.ReplaceAllString(text, "HASH")
			}
			if claim, _, _ := unstructured.NestedString(object.Object, "spec", "claimRef", "name"); claim != "" {
				name = firstClaimIDs.ReplaceAllString(name, claim)
			}
			texts[name] += text
		}
	}
	for _, host := range s.array.Hosts() {
		host.ID = 0
		texts["host "+host.Name] = fmt.Sprintf("%+v", host)
	}
	return texts
}

func (s *site) describe(object unstructured.Unstructured, ignored []string) string {
	var owners []string
	for _, owner := range object.GetOwnerReferences() {
		owners = append(owners, owner.Kind+" "+owner.Name)
		// It covers the owner's UID.
		unstructured.RemoveNestedField(object.Object, "metadata", "labels", "orlop.dev/hash")
	}
	slices.Sort(owners)
	reason := readiness(object)["reason"]
	for _, field := range slices.Concat(ignored, alwaysIgnored) {
		unstructured.RemoveNestedField(object.Object, strings.Fields(field)...)
	}
	if len(object.GetAnnotations()) == 0 {
		object.SetAnnotations(nil)
	}
	text, err := json.Marshal(object.Object)
	require.NoError(s.t, err)
	return fmt.Sprintf("%s, owned by %v, ready: %v", firstClaimIDs.ReplaceAll(text, []byte("ID")), owners, reason)
}
