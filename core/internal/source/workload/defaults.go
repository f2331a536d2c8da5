package workload

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// The API server's defaulting code cannot be imported, and asking the server
// takes a write request. So the defaults are restated here, and an end-to-end
// test compares them with a real server's.

type fields = map[string]any

// defaults gives the values that the maps at a dotted path get where they lack them.
type defaults struct {
	path   string
	values fields
}

var (
	podDefaults = []defaults{
		{"", fields{"dnsPolicy": "ClusterFirst", "restartPolicy": "Always", "schedulerName": "default-scheduler",
			"securityContext": fields{}, "terminationGracePeriodSeconds": int64(30)}},
		{"volumes.hostPath", fields{"type": ""}},
		{"volumes.secret", fileMode}, {"volumes.configMap", fileMode},
		{"volumes.projected", fileMode}, {"volumes.downwardAPI", fileMode},
		{"volumes.downwardAPI.items.fieldRef", fieldRef},
		{"volumes.projected.sources.downwardAPI.items.fieldRef", fieldRef},
		{"volumes.projected.sources.serviceAccountToken", fields{"expirationSeconds": int64(3600)}},
		{"volumes.ephemeral.volumeClaimTemplate.spec", fields{"volumeMode": "Filesystem"}},
		{"volumes.iscsi", fields{"iscsiInterface": "default"}},
		{"volumes.rbd", fields{"pool": "rbd", "user": "admin", "keyring": "/etc/ceph/keyring"}},
		{
			"volumes.azureDisk", fields{
				"cachingMode": "ReadWrite", "fsType": "ext4", "readOnly": false, "kind": "Shared",
			},
		},
	}
	containerDefaults = []defaults{
		{
			"", fields{
				"terminationMessagePath": "/dev/termination-log", "terminationMessagePolicy": "File",
				"resources": fields{},
			},
		},
		{"ports", tcp},
		{"env.valueFrom.fieldRef", fieldRef},
		{"env.valueFrom.fileKeyRef", fields{"optional": false}},
		{"livenessProbe", probe}, {"livenessProbe.httpGet", httpGet}, {"livenessProbe.grpc", grpc},
		{"readinessProbe", probe}, {"readinessProbe.httpGet", httpGet}, {"readinessProbe.grpc", grpc},
		{"startupProbe", probe}, {"startupProbe.httpGet", httpGet}, {"startupProbe.grpc", grpc},
		{"lifecycle.postStart.httpGet", httpGet}, {"lifecycle.preStop.httpGet", httpGet},
	}

	fileMode = fields{"defaultMode": int64(0o644)}
	fieldRef = fields{"apiVersion": "v1"}
	tcp      = fields{"protocol": "TCP"}
	probe    = fields{
		"timeoutSeconds": int64(1), "periodSeconds": int64(10), "successThreshold": int64(1),
		"failureThreshold": int64(3),
	}
	httpGet = fields{"path": "/", "scheme": "HTTP"}
	grpc    = fields{"service": ""}

	webhookDefaults = []defaults{
		{"webhooks", fields{"failurePolicy": "Fail", "matchPolicy": "Equivalent", "timeoutSeconds": int64(10),
			"namespaceSelector": fields{}, "objectSelector": fields{}}},
		{"webhooks.rules", fields{"scope": "*"}},
		{"webhooks.clientConfig.service", fields{"port": int64(443)}},
	}
)

// objectDefaults covers the kinds that surround storage drivers. A default that is
// missing here shows as a spurious line in a preview, and does no other harm.
var objectDefaults = map[schema.GroupKind][]defaults{
	deployment: {
		{
			"spec", fields{
				"replicas": int64(1), "revisionHistoryLimit": int64(10), "progressDeadlineSeconds": int64(600),
				"strategy": fields{},
			},
		},
		{"spec.strategy", fields{"type": "RollingUpdate"}},
	},
	daemonSet: {
		{"spec", fields{"revisionHistoryLimit": int64(10), "updateStrategy": fields{}}},
		{"spec.updateStrategy", fields{"type": "RollingUpdate"}},
	},
	statefulSet: {
		{
			"spec", fields{
				"replicas": int64(1), "revisionHistoryLimit": int64(10), "podManagementPolicy": "OrderedReady",
			},
		},
	},
	{Kind: "Service"}: {
		{"spec", fields{"type": "ClusterIP", "sessionAffinity": "None", "internalTrafficPolicy": "Cluster"}},
		{"spec.ports", tcp},
	},
	{Kind: "Secret"}: {{"", fields{"type": "Opaque"}}},
	{Group: "storage.k8s.io", Kind: "CSIDriver"}: {
		{"spec", fields{"attachRequired": true, "podInfoOnMount": false, "storageCapacity": false,
			"requiresRepublish": false, "seLinuxMount": false, "fsGroupPolicy": "ReadWriteOnceWithFSType",
			"volumeLifecycleModes": []any{"Persistent"}}},
	},
	{Group: "networking.k8s.io", Kind: "NetworkPolicy"}: {
		{"spec.ingress.ports", tcp}, {"spec.egress.ports", tcp},
	},
	{Group: "admissionregistration.k8s.io", Kind: "ValidatingWebhookConfiguration"}: webhookDefaults,
	{Group: "admissionregistration.k8s.io", Kind: "MutatingWebhookConfiguration"}: slices.Concat(webhookDefaults,
		[]defaults{{"webhooks", fields{"reinvocationPolicy": "Never"}}}),
}

// Default gives object the defaults that an API server would.
func Default(object *unstructured.Unstructured) {
	kind := object.GroupVersionKind().GroupKind()
	fill(object.Object, objectDefaults[kind])
	if path, runsPods := podSpecPaths[kind]; runsPods {
		for _, pod := range mapsAt(object.Object, path...) {
			defaultPod(pod)
		}
	}
	switch kind {
	case deployment:
		defaultStrategy(mapsAt(object.Object, "spec", "strategy"), fields{"maxSurge": "25%", "maxUnavailable": "25%"})
	case daemonSet:
		defaultStrategy(mapsAt(object.Object, "spec", "updateStrategy"), fields{
			"maxSurge": int64(0), "maxUnavailable": int64(1),
		})
	case schema.GroupKind{Kind: "Service"}:
		for _, port := range mapsAt(object.Object, "spec", "ports") {
			fillMap(port, fields{"targetPort": port["port"]})
		}
	}
}

func defaultStrategy(strategies []fields, limits fields) {
	for _, strategy := range strategies {
		if strategy["type"] == "RollingUpdate" {
			fill(strategy, []defaults{{"", fields{"rollingUpdate": fields{}}}, {"rollingUpdate", limits}})
		}
	}
}

func defaultPod(pod fields) {
	fill(pod, podDefaults)
	fillMap(pod, fields{"serviceAccountName": pod["serviceAccount"]})
	if name := pod["serviceAccountName"]; name != nil {
		pod["serviceAccount"] = name
	}
	for _, volume := range mapsAt(pod, "volumes") {
		if len(volume) == 1 {
			volume["emptyDir"] = fields{}
		}
	}
	for _, image := range mapsAt(pod, "volumes", "image") {
		fillMap(image, fields{"pullPolicy": pullPolicy(image["reference"])})
	}
	for _, container := range containers(pod) {
		fill(container, containerDefaults)
		fillMap(container, fields{"imagePullPolicy": pullPolicy(container["image"])})
	}
}

func pullPolicy(image any) string {
	reference, _ := image.(string)
	name, _, pinned := strings.Cut(reference, "@")
	_, tag, _ := strings.Cut(name[strings.LastIndex(name, "/")+1:], ":")
	if tag == "latest" || tag == "" && !pinned {
		return "Always"
	}
	return "IfNotPresent"
}

func fill(root fields, table []defaults) {
	for _, entry := range table {
		for _, target := range mapsAt(root, strings.FieldsFunc(entry.path, func(r rune) bool { return r == '.' })...) {
			fillMap(target, entry.values)
		}
	}
}

func fillMap(target, values fields) {
	for key, value := range values {
		if unset := target[key] == nil || target[key] == ""; !unset || value == nil {
			continue
		}
		if _, isMap := value.(fields); isMap {
			value = fields{} // A new map, since it is filled in later and the table's is shared.
		}
		target[key] = value
	}
}
