package rewrite

import (
	"fmt"
	"slices"

	"github.com/tidwall/gjson"
	corev1 "k8s.io/api/core/v1"

	"github.com/orlop-storage/orlop/core/internal/backup/kube"
)

func (r Rules) service(f Fields, o kube.Object) {
	if !r.KeepClusterIPs && o.Text("spec.clusterIP") != corev1.ClusterIPNone {
		f.drop("spec", "clusterIP", "clusterIPs")
	}
	if r.KeepNodePorts {
		return
	}
	applied := gjson.Get(o.Annotation(corev1.LastAppliedConfigAnnotation), "spec")
	managed := gjson.Get(o.JSON, "metadata.managedFields.#.fieldsV1.f:spec").Array()
	// The API server picks its ports after it has noted who owns what, so an owned port is a user's.
	owned := func(path string) bool {
		return slices.ContainsFunc(managed, func(fields gjson.Result) bool { return fields.Get(path).Exists() })
	}
	if applied.Get("healthCheckNodePort").Int() == 0 && !owned("f:healthCheckNodePort") {
		f.drop("spec", "healthCheckNodePort")
	}
	f.each("spec.ports.#", func(port Fields) {
		key := gjson.Escape(fmt.Sprintf(`k:{"port":%v,"protocol":%q}`, port["port"], port.text("protocol")))
		asked := slices.ContainsFunc(applied.Get("ports.#.nodePort").Array(),
			func(n gjson.Result) bool { return port["nodePort"] == n.Int() })
		if !asked && !owned("f:ports."+key+".f:nodePort") {
			delete(port, "nodePort")
		}
	})
}

// DropNodePorts lets the cluster choose all of a Service's node ports.
func DropNodePorts(service Fields) {
	service.drop("spec", "healthCheckNodePort")
	service.drop("spec.ports.#", "nodePort")
}
