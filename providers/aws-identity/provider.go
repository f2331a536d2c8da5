// Package awsidentity is the aws-identity provider. It renders the webhook that
// gives pods the IAM role of their service account, and never calls AWS.
package awsidentity

import (
	"context"
	_ "embed" // for the CRD
	"fmt"
	"sync/atomic"

	"sigs.k8s.io/yaml"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/providers/aws-identity/internal/webhook"
)

//go:embed crds/aws.orlop.dev_podidentitywebhooks.yaml
var crd []byte

// Provider renders PodIdentityWebhook objects.
type Provider struct {
	openShiftImage atomic.Pointer[string]
}

// New returns the provider.
func New() *Provider {
	p := &Provider{}
	p.openShiftImage.Store(new(""))
	return p
}

// Describe implements [provider.Provider].
func (*Provider) Describe(context.Context, provider.DescribeRequest) (provider.Description, error) {
	definition, err := yaml.YAMLToJSON(crd)
	if err != nil {
		return provider.Description{}, fmt.Errorf("read the embedded CRD: %w", err)
	}
	return provider.Description{
		Name:     "aws-identity",
		Version:  provider.BuildVersion(),
		Summary:  "The AWS pod identity webhook, on OpenShift and plain Kubernetes",
		Serves:   []provider.Capability{provider.ServesDrivers},
		Settings: declaredSettings(),
		Sources: []provider.SourceKind{
			{Kind: webhook.SourceKind, FormerManagers: []string{"cloud-credential-operator"}},
		},
		Reads:  webhook.Reads(),
		Writes: webhook.Writes(),
		Grants: webhook.Grants(),
		CRDs:   []provider.Object{definition},
	}, nil
}

// Render implements [provider.DriverRenderer].
func (p *Provider) Render(_ context.Context, req provider.RenderRequest) (provider.RenderResponse, error) {
	if req.Reporting {
		return webhook.Report(req, clusterOperator)
	}
	return webhook.Render(req, *p.openShiftImage.Load())
}
