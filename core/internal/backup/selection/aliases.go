package selection

import (
	"slices"
	"strings"

	"github.com/orlop-storage/orlop/core/internal/backup/kube"
)

// shortNames are kubectl's for the built-in kinds. An archive has no discovery to ask.
var shortNames = map[string]string{
	"cj": kube.CronJobs, "cm": kube.ConfigMaps, "crd": kube.CRDs, "crds": kube.CRDs, "deploy": kube.Deployments,
	"ds": kube.DaemonSets, "ns": kube.Namespaces, "pc": kube.PriorityClasses, "po": kube.Pods, "pv": kube.Volumes,
	"pvc": kube.Claims, "rs": kube.ReplicaSets, "sa": kube.ServiceAccounts, "sc": kube.StorageClasses,
	"sts": kube.StatefulSets, "svc": kube.Services,

	"ep": "endpoints", "ev": "events", "hpa": "horizontalpodautoscalers.autoscaling",
	"ing":    "ingresses.networking.k8s.io",
	"limits": "limitranges", "netpol": "networkpolicies.networking.k8s.io", "no": "nodes",
	"pdb": "poddisruptionbudgets.policy", "quota": "resourcequotas", "rc": "replicationcontrollers",
}

// Alias lets the filters' kinds be other names of the custom resource with that ID.
func (f *Filter) Alias(id string, names []string) {
	for _, patterns := range [][]pattern{f.include, f.exclude} {
		for i := range patterns {
			kind, _, _ := strings.Cut(strings.ToLower(patterns[i].kind), ".")
			if kind != "" && slices.Contains(names, kind) {
				patterns[i].aliasOf = id
			}
		}
	}
}
