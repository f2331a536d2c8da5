package preview

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/arrayhost/hostplan"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/internal/share/survey"
	"github.com/orlop-storage/orlop/core/internal/source/rendering"
	"github.com/orlop-storage/orlop/core/provider"
)

// arrayTimeout is how long a plan waits for an array that is busy. The first
// look at a full array takes minutes.
const arrayTimeout = 10 * time.Minute

// comparison compares one policy's nodes with the hosts on its arrays.
type comparison struct {
	*session
	inputs *hostInputs
	policy *hostPolicy
	owner  rendering.Ref
	// arrays has each login's answer, or the failure after which it is not used again.
	arrays   map[string]arrayAnswer
	removals []Change
}

type arrayAnswer struct {
	identity provider.InspectArrayResponse
	err      error
}

func loginOf(array provider.Array) string {
	return fmt.Sprintf("%q %q %q", array.Address, array.Entry, map[string]string(array.Credentials))
}

func (s *session) compareHosts(ctx context.Context, st *hostInputs, policy *hostPolicy) {
	c := &comparison{
		session: s, inputs: st, policy: policy, owner: rendering.RefOf(policy.object), arrays: map[string]arrayAnswer{},
	}
	for _, node := range policy.nodes {
		targets, errs := policy.Targets(node,
			func(array provider.Array) (provider.InspectArrayResponse, error) { return c.identify(ctx, array) })
		for _, target := range targets {
			errs = append(errs, c.compare(ctx, node, target))
		}
		c.report(node, slices.Concat(node.Problems, errs))
	}
	total := 0
	for _, records := range st.records {
		total += len(policy.ManagedRecords(records))
	}
	for _, removal := range c.removals {
		if s.limits.Holds(policy.object, len(c.removals), total) {
			removal.Held, removal.Effects = true, append(removal.Effects, Effect{Held, survey.MassRemoval})
		}
		c.add(removal)
	}
}

// report warns of what the controller would wait for, and fails on the rest.
func (c *comparison) report(node *hostplan.Node, errs []error) {
	for _, note := range node.Notes {
		c.warnf(c.owner, "node %s: %s", node.Name, note.Message)
	}
	for _, err := range errs {
		switch problem := status.Explain(err); {
		case problem == nil || problem.Reason == hostplan.ReasonUnmanaged:
		case problem.Watched && problem.Reason != v1alpha1.ReasonConflict:
			c.warnf(c.owner, "node %s: %v", node.Name, err)
		default:
			c.fail(c.owner, err)
		}
	}
}

func (c *comparison) identify(ctx context.Context, array provider.Array) (provider.InspectArrayResponse, error) {
	answer, asked := c.arrays[loginOf(array)]
	if !asked {
		answer.identity, answer.err = retryThrottled(ctx, func() (provider.InspectArrayResponse, error) {
			return c.policy.Identify(ctx, array)
		})
		c.arrays[loginOf(array)] = answer
	}
	return answer.identity, answer.err
}

func retryThrottled[T any](ctx context.Context, call func() (T, error)) (T, error) {
	for deadline := time.Now().Add(arrayTimeout); ; {
		result, err := call()
		if provider.CodeOf(err) != provider.CodeThrottled || time.Now().After(deadline) {
			return result, err
		}
		select {
		case <-ctx.Done():
			return result, err
		case <-time.After(max(time.Second, status.Explain(err).RetryAfter)):
		}
	}
}

func (c *comparison) compare(ctx context.Context, node *hostplan.Node, target hostplan.Target) error {
	record := &v1alpha1.ArrayHost{}
	records := c.inputs.records[node.Name]
	if i := slices.IndexFunc(records, func(r v1alpha1.ArrayHost) bool { return r.Name == target.Name }); i >= 0 {
		record = &records[i]
	}
	switch {
	case apply.Paused(record):
		return status.Paused(apply.Describe(record))
	case node.Departed && node.Blocked != nil && c.policy.ReasonToKeep(record) == "":
		return node.Blocked
	case node.Departed:
		c.depart(target, record)
		return nil
	}
	claimant := hostplan.Claimant{Policy: c.policy.Policy.Name, Node: node.Name}
	if err := cmp.Or(target.Err, c.policy.ManagedByAnother(record, c.inputs.policies.Has),
		c.inputs.ports.Conflict(claimant)); err != nil {
		return err
	}
	step, err := retryThrottled(ctx, func() (hostplan.Step, error) {
		return c.policy.Compare(ctx, node, target.Array, record.Status)
	})
	if code := provider.CodeOf(err); code == provider.CodeDenied || code == provider.CodeUnavailable {
		c.arrays[loginOf(target.Array)] = arrayAnswer{err: err}
	}
	if err != nil {
		return err
	}
	err = node.CheckNotTaken(target.Identity.ID, step.Want.Name,
		func(holding string) ([]v1alpha1.ArrayHost, error) { return c.inputs.holders[holding], nil })
	if err == nil {
		c.define(node, target, step, record.Status.HostName)
	}
	return err
}

func (c *comparison) define(node *hostplan.Node, target hostplan.Target, step hostplan.Step, recordedName string) {
	lines := []string{" node: " + node.Name}
	for _, change := range step.Changes {
		lines = append(lines, "+change: "+change)
	}
	switch {
	case step.Found == nil:
		c.add(c.change(Create, target, step.Want.Name, hostLines("+", node.Name, step.Want)))
	case step.Found.Name != recordedName:
		lines = append(lines, "+origin: "+string(step.Origin))
		c.add(c.change(Adopt, target, step.Want.Name, lines))
	case step.Writes():
		c.add(c.change(Update, target, step.Want.Name, lines))
	}
}

func (c *comparison) depart(target hostplan.Target, record *v1alpha1.ArrayHost) {
	known, node := record.Status, record.Spec.NodeName
	if why := c.policy.ReasonToKeep(record); why == "" {
		removal := c.change(Delete, target, known.HostName, hostLines("-", node, hostplan.Recorded(known)))
		removal.Effects = []Effect{
			{Withdraws, "node " + node + " has gone; the host goes once nothing is mapped to it"},
		}
		c.removals = append(c.removals, removal)
	} else if known.HostName != "" {
		c.add(c.change(Release, target, known.HostName, []string{"-node: " + node, " kept: " + why}))
	}
}

func (c *comparison) change(action Action, target hostplan.Target, host string, lines []string) Change {
	array := cmp.Or(target.Identity.Name, target.Array.Address)
	return Change{
		Action: action, Kind: "Host", Name: array + "/" + host, Reason: hostReasons[action],
		Object: fmt.Sprintf("host %s on array %s", host, array), Owner: c.owner.String(),
		Diff: strings.Join(lines, "\n") + "\n",
	}
}

var hostReasons = map[Action]string{
	Create: "its node needs the array", Adopt: "it has its node's name or ports", Update: "it differs from its node",
	Delete: "its node has gone", Release: "its node has gone, and the host is to stay",
}

func (c *comparison) add(change Change) { c.others.values = append(c.others.values, change) }

func hostLines(sign, node string, host provider.Host) []string {
	return []string{
		sign + "node: " + node, sign + "connectivity: " + string(host.Connectivity),
		sign + "ports: " + strings.Join(host.Ports, ", "),
	}
}
