package admin

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/orlop-storage/orlop/core/internal/share/plan"
	"github.com/orlop-storage/orlop/core/internal/share/survey"
)

const none = "none"

// Explanation is what one Share gives a namespace, and why.
type Explanation struct {
	Share     string `json:"share"`
	Namespace string `json:"namespace"`
	// Claim is the one that the namespace has or would get.
	Claim string `json:"claim"`
	// Access is what it has now: "read", "write" or "none". Granted is as in [Access].
	Access  string `json:"access"`
	Granted string `json:"granted"`
	// Rule is the part of the Share that gives the access, or why none does.
	Rule    string `json:"rule"`
	Backend string `json:"backend,omitempty"`
	Volume  string `json:"volume,omitempty"`

	// Reason is that of a condition, and is set if something blocks the claim.
	// Message gives the cause and the remedy, or says how to get a grant.
	Reason  string `json:"reason,omitempty"`
	Message string `json:"message,omitempty"`
	// Steps are what is left for the host to do.
	Steps []Step `json:"steps,omitempty"`
}

// Step is a change that the host has yet to make.
type Step struct {
	Action    string `json:"action"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	Reason    string `json:"reason"`
}

func (s Step) String() string {
	return fmt.Sprintf("%s %s %s: %s", s.Action, s.Kind, path.Join(s.Namespace, s.Name), s.Reason)
}

// Why explains what each Share gives a namespace. The Shares that give it nothing come last.
// If claim is not empty, only the Shares with a claim of that name are explained.
func (c *Client) Why(ctx context.Context, namespace, claim string) ([]Explanation, error) {
	if problems := validation.IsDNS1123Label(namespace); len(problems) > 0 {
		return nil, fmt.Errorf("%q is not a namespace's name: %s", namespace, problems[0])
	}
	site, err := c.survey(ctx, namespace, c.limits)
	if err != nil {
		return nil, err
	}
	concerned, others := []Explanation{}, []Explanation{}
	for _, share := range site.Shares {
		// The survey gives the namespace a grant in every Share.
		i := slices.IndexFunc(share.Grants, func(g *survey.Grant) bool { return g.Tenant == namespace })
		explanation, err := c.explain(ctx, site, share.Grants[i])
		switch {
		case err != nil:
			return nil, err
		case claim != "" && claim != explanation.Claim && claim != share.ClaimName(namespace):
		case explanation.Granted == none && explanation.Access == none && explanation.Reason == "":
			others = append(others, explanation)
		default:
			concerned = append(concerned, explanation)
		}
	}
	return append(concerned, others...), nil
}

func (c *Client) explain(ctx context.Context, site *survey.Result, grant *survey.Grant) (Explanation, error) {
	share := grant.Share
	explanation := Explanation{
		Share: share.Object.Name, Namespace: grant.Tenant, Claim: share.ClaimName(grant.Tenant),
		Access: none, Granted: grant.Decision().Granted(), Rule: grant.Rule(), Message: grant.Remedy(),
	}
	if grant.End.Volume != "" {
		explanation.Backend, explanation.Volume = share.Backend.Name, grant.End.Volume
	}
	if obstacle := grant.Obstacle(); obstacle != nil {
		explanation.Reason, explanation.Message = obstacle.Reason, obstacle.Message
	}
	for _, change := range plan.Changes(grant.Steps) {
		explanation.Steps = append(explanation.Steps,
			Step{string(change.Action), change.Kind, change.Namespace, change.Name, change.Reason})
	}
	for _, volume := range grant.Volumes {
		access, reaches, err := c.accessThrough(ctx, site, grant, volume)
		if err != nil {
			return Explanation{}, err
		}
		if reaches {
			explanation.Claim, explanation.Access = cmp.Or(access.Claim, explanation.Claim), access.Access
			explanation.Backend, explanation.Volume = access.Backend, path.Join(access.Volume, access.Path)
		}
	}
	return explanation, nil
}
