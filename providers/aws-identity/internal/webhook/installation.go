package webhook

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/providers/aws-identity/api/v1alpha1"
)

// ImageSetting is the environment variable with the default image on OpenShift.
const ImageSetting = "AWS_POD_IDENTITY_WEBHOOK_IMAGE"

// installation is a source with every default filled in.
type installation struct {
	spec      v1alpha1.PodIdentityWebhookSpec
	namespace string
	openShift bool
	release   openShiftRelease
	hardened  bool
	image     image
	region    string
	replicas  int32
	tls       v1alpha1.TLS

	live        live
	certificate certificate
}

func newInstallation(
	in *provider.Reader, source *v1alpha1.PodIdentityWebhook, c cluster, openShiftImage string,
) (*installation, error) {
	spec := source.Spec
	inst := &installation{
		spec:      spec,
		namespace: source.Namespace,
		openShift: c.openShift,
		release:   c.release,
		hardened:  ptr.Deref(spec.Hardened, !c.openShift),
		image:     image(cmp.Or(spec.Image, defaultImage)),
		region:    spec.Region,
		replicas:  replicas(in, spec, c),
	}
	if c.openShift {
		inst.image = image(cmp.Or(spec.Image, openShiftImage))
		inst.region = cmp.Or(spec.Region, c.region, "us-east-1")
	}
	if inst.image == "" {
		return nil, provider.Invalidf("spec.image",
			"OpenShift has no default image: set this field, or %s in Orlop's environment", ImageSetting)
	}
	var err error
	if inst.tls, err = chooseTLS(in, spec.TLS, c); err != nil {
		return nil, err
	}
	return inst, cmp.Or(inst.checkImage(), checkPods(spec))
}

func replicas(in *provider.Reader, spec v1alpha1.PodIdentityWebhookSpec, c cluster) int32 {
	switch {
	case spec.Replicas != nil:
		return *spec.Replicas
	case c.singleReplica:
		return 1
	case !c.openShift && in.Read(provider.Need{Kind: nodeKind, Form: provider.FormCount}).Count == 1:
		return 1
	}
	return 2
}

// checkImage refuses settings whose flags would crash an old webhook.
func (inst *installation) checkImage() error {
	if !inst.image.atLeast(reloadsCertificate) {
		return provider.Invalidf("spec.image", "%s never reloads its certificate: use %s or later",
			inst.image, reloadsCertificate)
	}
	if inst.setsTLS() && !inst.image.atLeast(hasTLSFlags) {
		return provider.Invalidf("spec.image", "%s has no TLS settings: use %s or later", inst.image, hasTLSFlags)
	}
	return nil
}

func (inst *installation) setsTLS() bool {
	return inst.tls.MinVersion != "" || len(inst.tls.CipherSuites) > 0
}

// maxTokenSeconds is the API server's limit for a projected token.
const maxTokenSeconds = 1 << 32

// checkPods refuses settings with which the webhook's pods, or all that it changes, would be refused.
func checkPods(spec v1alpha1.PodIdentityWebhookSpec) error {
	if spec.TokenExpirationSeconds > maxTokenSeconds {
		return provider.Invalidf("spec.tokenExpirationSeconds",
			"must be at most %d, or every pod with a role is refused", int64(maxTokenSeconds))
	}
	resources := ptr.Deref(spec.Resources, corev1.ResourceRequirements{})
	for _, name := range slices.Sorted(maps.Keys(resources.Limits)) {
		if request, limit := resources.Requests[name], resources.Limits[name]; request.Cmp(limit) > 0 {
			return provider.Invalidf("spec.resources", "requests %s of %s, above the limit of %s",
				&request, name, &limit)
		}
	}
	return nil
}

func (inst *installation) warnings() []provider.Notice {
	var warnings []provider.Notice
	if !inst.image.atLeast(keepsSidecars) {
		warnings = append(warnings, provider.Notice{Reason: "OldImage",
			Message: fmt.Sprintf("%s drops restartPolicy from sidecar containers: use %s or later",
				inst.image, keepsSidecars)})
	}
	if inst.setsTLS() && inst.openShiftImageBefore(openShiftHasTLSFlags) {
		warnings = append(warnings, provider.Notice{Reason: "OldImage", Message: fmt.Sprintf(
			"the image of OpenShift %s may have no TLS settings, and would then exit: unset spec.tls", inst.release)})
	}
	if inst.spec.TLS != nil && inst.tls.MinVersion == tls13 && len(inst.tls.CipherSuites) > 0 {
		warnings = append(warnings, provider.Notice{Reason: "SettingIgnored",
			Message: "spec.tls.cipherSuites has no effect: the suites of TLS 1.3 cannot be chosen"})
	}
	if inst.wantsFail() && !inst.failsClosed() {
		warnings = append(warnings, provider.Notice{Reason: "FailurePolicyDeferred",
			Message: "failurePolicy stays Ignore until the webhook has a ready pod and a CA bundle"})
	}
	return warnings
}

func podLabels() map[string]string { return map[string]string{"app": name} }
