package rewrite

import (
	"encoding/base64"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	corev1 "k8s.io/api/core/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/orlop-storage/orlop/core/internal/backup/kube"
)

const (
	mutatingWebhooks   = "mutatingwebhookconfigurations.admissionregistration.k8s.io"
	validatingWebhooks = "validatingwebhookconfigurations.admissionregistration.k8s.io"
	networkPolicies    = "networkpolicies.networking.k8s.io"
)

// namespaceFields are the built-in kinds' fields that hold a namespace's name.
var namespaceFields = map[string][]string{
	kube.APIServices:         {"spec.service.namespace"},
	kube.Claims:              {"spec.dataSourceRef.namespace"},
	kube.ClusterRoleBindings: {"subjects.#.namespace"},
	kube.CRDs:                {"spec.conversion.webhook.clientConfig.service.namespace"},
	kube.RoleBindings:        {"subjects.#.namespace"},
	mutatingWebhooks:         {"webhooks.#.clientConfig.service.namespace"},
	validatingWebhooks:       {"webhooks.#.clientConfig.service.namespace"},
}

// namespaceSelectors are those that select namespaces, perhaps by the label that holds their name.
var namespaceSelectors = map[string][]string{
	networkPolicies: {"spec.ingress.#.from.#.namespaceSelector", "spec.egress.#.to.#.namespaceSelector"},
}

var affinityTerms = []string{
	"podAffinity.requiredDuringSchedulingIgnoredDuringExecution.#",
	"podAffinity.preferredDuringSchedulingIgnoredDuringExecution.#.podAffinityTerm",
	"podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution.#",
	"podAntiAffinity.preferredDuringSchedulingIgnoredDuringExecution.#.podAffinityTerm",
}

func namesNamespaces(resource string) bool {
	_, holdsPod := kube.PodPath(resource)
	return holdsPod || namespaceFields[resource] != nil || namespaceSelectors[resource] != nil
}

// mapNamespaces rewrites the fields that are known to name a namespace, other than the object's own.
func (r Rules) mapNamespaces(f Fields, resource string) {
	f.editKey("metadata.annotations", "meta.helm.sh/release-namespace", r.Namespace)
	f.editKey("metadata.annotations", corev1.LastAppliedConfigAnnotation, func(applied string) string {
		return r.mapApplied(applied, resource)
	})
	for _, path := range namespaceFields[resource] {
		f.edit(path, r.Namespace)
	}
	for _, path := range namespaceSelectors[resource] {
		f.each(path, r.mapSelector)
	}
	if prefix, ok := kube.PodPath(resource); ok {
		for _, term := range affinityTerms {
			f.editList(prefix+"spec.affinity."+term, "namespaces", r.Namespace)
			f.each(prefix+"spec.affinity."+term+".namespaceSelector", r.mapSelector)
		}
	}
	if resource == kube.RoleBindings || resource == kube.ClusterRoleBindings {
		f.edit("subjects.#.name", r.mapSubject)
	}
}

// mapManifest rewrites an object that another holds as text.
func (r Rules) mapManifest(f Fields, resource string) {
	if f.edit("metadata.namespace", r.Namespace); resource == kube.Namespaces {
		f.edit("metadata.name", r.Namespace)
	}
	r.mapNamespaces(f, resource)
}

func (r Rules) mapApplied(applied, resource string) string {
	var f map[string]any
	if utiljson.Unmarshal([]byte(applied), &f) != nil {
		return applied
	}
	r.mapManifest(f, resource)
	mapped, err := json.Marshal(f)
	if err != nil {
		return applied
	}
	return string(mapped) + "\n" // as kubectl writes it
}

func (r Rules) mapSelector(selector Fields) {
	selector.editKey("matchLabels", corev1.LabelMetadataName, r.Namespace)
	selector.each("matchExpressions.#", func(requirement Fields) {
		if requirement.text("key") == corev1.LabelMetadataName {
			requirement.editList("", "values", r.Namespace)
		}
	})
}

// mapSubject rewrites the user and the group that stand for ServiceAccounts.
func (r Rules) mapSubject(name string) string {
	parts := strings.Split(name, ":")
	if len(parts) > 2 && parts[0] == "system" && (parts[1] == "serviceaccount" || parts[1] == "serviceaccounts") {
		parts[2] = r.Namespace(parts[2])
	}
	return strings.Join(parts, ":")
}

// inText finds a namespace in a Service's address, such as db.shop.svc or db.shop:5432, or in a flag.
var inText = regexp.MustCompile(`[a-z0-9]\.([-a-z0-9]+)(?:\.svc\b|:[0-9])|(?i:namespace)["']?[=:] ?["']?([-a-z0-9]+)`)

// StaleNamespaceReferences returns the paths at which a restored object, as JSON, still seems to
// name a namespace that was mapped. Only its owner can tell whether that is meant. No value is
// returned, since it may be a secret.
func (r Rules) StaleNamespaceReferences(resource string, restored []byte) []string {
	if len(r.Namespaces) == 0 {
		return nil
	}
	var paths []string
	var visit func(path string, value gjson.Result, isNamespace bool)
	visit = func(path string, value gjson.Result, isNamespace bool) {
		if value.Type == gjson.String {
			text := value.Str
			if resource == kube.Secrets && strings.HasPrefix(path, ".data.") {
				decoded, _ := base64.StdEncoding.DecodeString(text) // The API server wrote it.
				text = string(decoded)
			}
			if isNamespace && r.leaves(text) || r.leavesIn(text) {
				paths = append(paths, path[1:])
			}
			return
		}
		if value.Type != gjson.JSON {
			return
		}
		value.ForEach(func(key, item gjson.Result) bool {
			name := key.String()
			if name != corev1.LastAppliedConfigAnnotation {
				visit(path+"."+name, item, saysNamespace(name) || name == corev1.LabelMetadataName ||
					isNamespace && (value.IsArray() || name == "matchNames") ||
					name == "value" && saysNamespace(value.Get("name").Str))
			}
			return true
		})
	}
	visit("", gjson.ParseBytes(restored), false)
	slices.Sort(paths)
	return paths
}

func saysNamespace(text string) bool {
	return strings.Contains(text, "amespace") || strings.Contains(text, "NAMESPACE")
}

// leaves reports whether a name is mapped away, and nothing is mapped to it.
func (r Rules) leaves(namespace string) bool {
	if r.Namespace(namespace) == namespace {
		return false
	}
	for _, target := range r.Namespaces {
		if target == namespace {
			return false
		}
	}
	return true
}

func (r Rules) leavesIn(text string) bool {
	// The expression is slow, and most text cannot match it.
	if !strings.Contains(text, ".svc") && !saysNamespace(text) && !hasPort(text) {
		return false
	}
	return slices.ContainsFunc(inText.FindAllStringSubmatch(text, -1), func(match []string) bool {
		return r.leaves(match[1] + match[2])
	})
}

func hasPort(text string) bool {
	for part := range strings.SplitSeq(text, ":") {
		if len(part) < len(text) && part != "" && '0' <= part[0] && part[0] <= '9' {
			return true
		}
	}
	return false
}
