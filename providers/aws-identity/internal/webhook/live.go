package webhook

import (
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"

	"github.com/orlop-storage/orlop/core/provider"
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
