package webhook

import (
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	orlop "github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/providers/aws-identity/api/v1alpha1"
)

// live is what runs now. Its objects are empty where there are none.
type live struct {
	deployment    appsv1.Deployment
	configuration admissionv1.MutatingWebhookConfiguration
}

func readLive(in *provider.Reader, namespace string) (live, error) {
	var l live
	if _, err := in.Get(deploymentKind, namespace, name, &l.deployment); err != nil {
		return l, err
	}
	_, err := in.Get(configurationKind, "", name, &l.configuration)
	return l, err
}

// checkRegistration refuses to take over from a webhook that runs elsewhere, as
// EKS's own does. Its cluster-scoped objects have the same names as ours.
func (l live) checkRegistration(source *v1alpha1.PodIdentityWebhook) error {
	owner := SourceKind.Kind + "." + SourceKind.Group() + "/" + source.Namespace + "/" + source.Name
	if l.configuration.Annotations[orlop.AnnotationOwner] == owner {
		return nil
	}
	for _, hook := range l.configuration.Webhooks {
		const taken = "MutatingWebhookConfiguration " + name + " calls a webhook %s, so nothing is written; %s"
		switch service := hook.ClientConfig.Service; {
		case hook.ClientConfig.URL != nil:
			return provider.Errorf(provider.CodeConflict, taken, "outside the cluster",
				"a cluster needs only one, so delete this source")
		case service != nil && service.Namespace != source.Namespace:
			return provider.Errorf(provider.CodeConflict, taken, "in namespace "+service.Namespace,
				"keep the source there, or remove that webhook first")
		}
	}
	return nil
}

// mounts reports whether the Deployment's pods get the Secret.
func (l live) mounts(secretName string) bool {
	return slices.ContainsFunc(l.deployment.Spec.Template.Spec.Volumes, func(volume corev1.Volume) bool {
		return volume.Secret != nil && volume.Secret.SecretName == secretName
	})
}

// caBundle is that of the named entry, or else of the entry that it replaces.
func (l live) caBundle(entry string) []byte {
	var bundle []byte
	for _, hook := range l.configuration.Webhooks {
		if len(hook.ClientConfig.CABundle) > 0 && (bundle == nil || hook.Name == entry) {
			bundle = hook.ClientConfig.CABundle
		}
	}
	return bundle
}

func (l live) failsClosed() bool {
	return slices.ContainsFunc(l.configuration.Webhooks, func(hook admissionv1.MutatingWebhook) bool {
		return hook.FailurePolicy != nil && *hook.FailurePolicy == admissionv1.Fail
	})
}
