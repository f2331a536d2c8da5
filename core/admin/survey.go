package admin

import (
	"context"
	"os"
	"time"

	"github.com/orlop-storage/orlop/core/controller"
	"github.com/orlop-storage/orlop/core/internal/effect"
	"github.com/orlop-storage/orlop/core/internal/effect/catalog"
	"github.com/orlop-storage/orlop/core/internal/kube/brake"
	"github.com/orlop-storage/orlop/core/internal/share/survey"
)

// survey simulates the planner on the cluster: for one tenant in every Share or, given "", for all.
func (c *Client) survey(ctx context.Context, tenant string, limits brake.Limits) (*survey.Result, error) {
	providers, err := c.catalog(ctx, nil)
	if err != nil {
		return nil, err
	}
	return survey.Run(ctx, survey.Site{
		Cluster: c.client, Instance: c.engine.Instance, Providers: providers, Tenant: tenant, Limits: limits,
	}, time.Now())
}

// catalog describes the providers. Without a gate, their calls with effects are refused.
func (c *Client) catalog(ctx context.Context, gate *effect.Gate) (*catalog.Catalog, error) {
	return catalog.New(ctx, c.providers, catalog.Environment{
		Namespace: controller.DefaultNamespace, LookupEnv: os.LookupEnv, Borrowing: true,
		Calls: effect.CallOptions{Gate: gate},
	})
}
