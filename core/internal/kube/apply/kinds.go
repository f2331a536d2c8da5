package apply

import (
	"cmp"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// immutableFields lists the causes of a refused update that recreation cures.
// The server's status and wording do not tell them from other invalid values.
// PVs and PVCs are absent on purpose: only their controller knows who uses them.
var immutableFields = map[string][]string{
	"ClusterRoleBinding.rbac.authorization.k8s.io": {"roleRef"},
	"RoleBinding.rbac.authorization.k8s.io":        {"roleRef"},
	"CSIDriver.storage.k8s.io": {
		"spec.attachedRequired", "spec.attachRequired", "spec.volumeLifecycleModes",
	},
	"StorageClass.storage.k8s.io": {"parameters", "provisioner", "reclaimPolicy", "volumeBindingMode"},
	"DaemonSet.apps":              {"spec.selector"},
	"Deployment.apps":             {"spec.selector"},
	"StatefulSet.apps":            {"spec"},
	"Job.batch":                   {"spec.selector", "spec.template"},
	"Secret":                      {"type"},
	"Service":                     {"spec.clusterIP", "spec.clusterIPs[0]"},
}

func changesImmutableField(kind schema.GroupKind, err error) bool {
	refusal, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || !apierrors.IsInvalid(err) || refusal.ErrStatus.Details == nil {
		return false
	}
	for _, cause := range refusal.ErrStatus.Details.Causes {
		if slices.Contains(immutableFields[kind.String()], cause.Field) {
			return true
		}
	}
	return false
}

// writeOrder puts what is referred to before what refers to it. "" stands for
// every other kind. Webhooks come last: one that is registered before it can
// answer blocks what it watches.
var writeOrder = []string{
	"CustomResourceDefinition", "Namespace", "ServiceAccount",
	"ClusterRole", "Role", "ClusterRoleBinding", "RoleBinding",
	"Secret", "ConfigMap", "CSIDriver", "StorageClass", "Backend",
	"PersistentVolume", "PersistentVolumeClaim", "NetworkPolicy", "Service",
	"",
	"DaemonSet", "Deployment", "StatefulSet", "PodDisruptionBudget",
	"MutatingWebhookConfiguration", "ValidatingWebhookConfiguration",
}

// CompareKinds orders kinds for writing. Delete in the opposite order.
func CompareKinds(a, b string) int { return cmp.Compare(rank(a), rank(b)) }

func rank(kind string) int {
	if i := slices.Index(writeOrder, kind); i >= 0 {
		return i
	}
	return slices.Index(writeOrder, "")
}
