package webhook

import "github.com/orlop-storage/orlop/core/provider"

// SourceKind is the kind that [Render] takes.
var SourceKind = namespaced("aws.orlop.dev/v1alpha1", "PodIdentityWebhook", "podidentitywebhooks")

// ClusterOperatorKind is the kind that [Report] returns.
var ClusterOperatorKind = clusterScoped("config.openshift.io/v1", "ClusterOperator", "clusteroperators")

var (
	infrastructureKind = clusterScoped("config.openshift.io/v1", "Infrastructure", "infrastructures")
	apiServerKind      = clusterScoped("config.openshift.io/v1", "APIServer", "apiservers")
	clusterVersionKind = clusterScoped("config.openshift.io/v1", "ClusterVersion", "clusterversions")
	nodeKind           = clusterScoped("v1", "Node", "nodes")
	secretKind         = namespaced("v1", "Secret", "secrets")

	deploymentKind    = namespaced("apps/v1", "Deployment", "deployments")
	issuerKind        = namespaced("cert-manager.io/v1", "Issuer", "issuers")
	certificateKind   = namespaced("cert-manager.io/v1", "Certificate", "certificates")
	configurationKind = clusterScoped("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration",
		"mutatingwebhookconfigurations")
)

// Reads lists the kinds that [Render] only asks for.
func Reads() []provider.Kind {
	return []provider.Kind{infrastructureKind, apiServerKind, clusterVersionKind, nodeKind}
}

// Writes lists the kinds that [Render] returns.
func Writes() []provider.Kind {
	return []provider.Kind{
		namespaced("v1", "ServiceAccount", "serviceaccounts"),
		namespaced("v1", "Service", "services"),
		clusterScoped("rbac.authorization.k8s.io/v1", "ClusterRole", "clusterroles"),
		clusterScoped("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", "clusterrolebindings"),
		namespaced("rbac.authorization.k8s.io/v1", "Role", "roles"),
		namespaced("rbac.authorization.k8s.io/v1", "RoleBinding", "rolebindings"),
		namespaced("policy/v1", "PodDisruptionBudget", "poddisruptionbudgets"),
		deploymentKind, issuerKind, certificateKind, configurationKind,
		secretKind, // Orlop keeps the self-signed certificate in one.
	}
}

func namespaced(apiVersion, kind, resource string) provider.Kind {
	return provider.Kind{APIVersion: apiVersion, Kind: kind, Resource: resource}
}

func clusterScoped(apiVersion, kind, resource string) provider.Kind {
	return provider.Kind{APIVersion: apiVersion, Kind: kind, Resource: resource, ClusterScoped: true}
}
