// Package webhook turns a PodIdentityWebhook into the objects that run it.
package webhook

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/providers/aws-identity/api/v1alpha1"
)

// name is that of every object, as it is in OpenShift's and AWS's installations.
const name = "pod-identity-webhook"

// onlyOnAWS marks the default source. No person asked for it, so it installs only where the cluster is on AWS.
const onlyOnAWS = "aws.orlop.dev/only-on-aws"

// DefaultSource returns the source that installs the webhook wherever OpenShift's controller would.
func DefaultSource(namespace string) (provider.Object, error) {
	return provider.NewObject(v1alpha1.PodIdentityWebhook{
		TypeMeta: metav1.TypeMeta{APIVersion: SourceKind.APIVersion, Kind: SourceKind.Kind},
		ObjectMeta: metav1.ObjectMeta{
			Namespace: namespace, Name: name, Annotations: map[string]string{onlyOnAWS: "true"},
		},
	})
}

// Render answers req. openShiftImage is the default image on OpenShift.
func Render(req provider.RenderRequest, openShiftImage string) (provider.RenderResponse, error) {
	if req.Deleting {
		return provider.RenderResponse{}, nil
	}
	var source v1alpha1.PodIdentityWebhook
	if err := req.Source.Decode(&source); err != nil {
		return provider.RenderResponse{}, err
	}
	in := provider.NewReader(req.Inputs)
	resp, err := render(in, &source, req.Certificate, openShiftImage)
	if in.Pending() {
		// Whatever went wrong may only be an input that has not been read yet.
		return provider.RenderResponse{Needs: in.Needs()}, nil
	}
	resp.Needs = in.Needs()
	return resp, err
}

func render(
	in *provider.Reader, source *v1alpha1.PodIdentityWebhook, issued *provider.Certificate, openShiftImage string,
) (provider.RenderResponse, error) {
	cluster, err := readCluster(in)
	if err != nil || in.Pending() {
		return provider.RenderResponse{}, err
	}
	if notice := cluster.unsupported(source.Annotations[onlyOnAWS] == "true"); notice != nil {
		return provider.RenderResponse{Warnings: []provider.Notice{*notice}}, nil
	}
	inst, err := newInstallation(in, source, cluster, openShiftImage)
	if err != nil {
		return provider.RenderResponse{}, err
	}
	if inst.live, err = readLive(in, inst.namespace); err != nil {
		return provider.RenderResponse{}, err
	}
	if err := inst.live.checkRegistration(source); err != nil {
		return provider.RenderResponse{}, err
	}
	if inst.certificate, err = inst.chooseCertificate(in, issued); err != nil {
		return provider.RenderResponse{}, err
	}
	resp := provider.RenderResponse{Certificate: inst.certificate.need}
	if resp.Certificate != nil && issued == nil {
		return resp, nil
	}
	resp.Warnings = inst.warnings()
	resp.Objects, err = inst.objects()
	return resp, err
}

// part is one object before it is encoded, and how Orlop is to treat it.
type part struct {
	object  any
	options provider.Rendered
}

// objects returns the installation in the order to apply it: the webhook is
// registered only after all that serves it.
func (inst *installation) objects() ([]provider.Rendered, error) {
	deployment, err := inst.deployment()
	if err != nil {
		return nil, err
	}
	parts := slices.Concat([]part{
		{object: inst.serviceAccount()},
		{object: clusterRole()},
		{inst.clusterRoleBinding(), provider.Rendered{Recreate: true}},
		{inst.role(), provider.Rendered{Absent: inst.hardened, WithRollout: true}},
		{inst.roleBinding(), provider.Rendered{Absent: inst.hardened, WithRollout: true, Recreate: true}},
	}, inst.certificate.parts, []part{
		// Older pods listen on another port, so the Service moves when they do.
		{inst.service(), provider.Rendered{WithRollout: true, ExactLists: []string{"spec.ports"}}},
		{object: deployment},
		// A budget would block every drain of a single pod.
		{inst.budget(), provider.Rendered{Absent: inst.replicas == 1}},
		// The bundle must go on trusting pods that serve another certificate.
		{
			inst.configuration(), provider.Rendered{
				WithRollout: !inst.live.mounts(inst.certificate.secretName), ExactLists: []string{"webhooks"},
			},
		},
	})
	objects := make([]provider.Rendered, len(parts))
	for i, p := range parts {
		objects[i] = p.options
		objects[i].Adopt = true
		if objects[i].Object, err = provider.NewObject(p.object); err != nil {
			return nil, err
		}
	}
	return objects, nil
}
