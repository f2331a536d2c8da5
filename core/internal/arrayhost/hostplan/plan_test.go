package hostplan

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/effect/catalog"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/provider"
)

// definer is a provider whose answers a test supplies.
type definer struct {
	provider.HostDefiner
	plan func(provider.PlanHostRequest) (provider.PlanHostResponse, error)
	// hosts are those on its array.
	hosts []provider.Host
}

func (*definer) Describe(context.Context, provider.DescribeRequest) (provider.Description, error) {
	return provider.Description{
		Name: "san", Serves: []provider.Capability{provider.ServesHosts}, CSIDrivers: []string{"san.test"},
		Reads: []provider.Kind{classKind},
	}, nil
}

func (d *definer) PlanHost(_ context.Context, req provider.PlanHostRequest) (provider.PlanHostResponse, error) {
	return d.plan(req)
}

// planAll defines the node on the array at the address in each Secret.
func planAll(req provider.PlanHostRequest) (provider.PlanHostResponse, error) {
	response := provider.PlanHostResponse{Host: iscsiHost("n", "iqn.n")}
	for _, secret := range req.Secrets {
		array := provider.PlannedArray{Address: secret.Credentials["address"]}
		if array.Address == "malformed" {
			array = provider.PlannedArray{Err: provider.Errorf(provider.CodeInvalid, "malformed")}
		}
		response.Arrays = append(response.Arrays, array)
	}
	return response, nil
}

func iscsiHost(name string, ports ...string) provider.Host {
	return provider.Host{Name: name, Connectivity: provider.ConnectivityISCSI, Ports: ports}
}

func tryPlanner(t *testing.T, d *definer, spec string) (*Planner, error) {
	providers, err := catalog.New(t.Context(), []provider.Provider{d}, catalog.Environment{})
	require.NoError(t, err)
	policy := &v1alpha1.HostPolicy{ObjectMeta: metav1.ObjectMeta{Name: "p"}}
	policy.Spec.Provider = "san"
	require.NoError(t, yaml.UnmarshalStrict([]byte("{"+spec+"}"), &policy.Spec))
	return NewPlanner(providers, policy)
}

func newPlanner(t *testing.T, d *definer, spec string) *Planner {
	planner, err := tryPlanner(t, d, spec)
	require.NoError(t, err)
	return planner
}

// objects is a [World] of YAML documents. Each Secret holds its own name as the address.
type objects []string

const nodeObject = "{kind: Node, metadata: {name: w1, labels: {zone: a}}}"

func (o objects) Read(_ context.Context, need provider.Need) (found []*unstructured.Unstructured, _ error) {
	for _, document := range o {
		object := &unstructured.Unstructured{}
		if err := yaml.Unmarshal([]byte(document), &object.Object); err != nil {
			return nil, err
		}
		if object.GetKind() == need.Kind.Kind {
			found = append(found, object)
		}
	}
	return found, nil
}

func (objects) Secret(_ context.Context, ref provider.SecretRef) (provider.Credentials, error) {
	switch ref.Name {
	case "missing":
		return nil, status.Waitingf(v1alpha1.ReasonSecretMissing, "missing")
	case "elsewhere":
		return provider.Credentials{}, nil
	}
	return provider.Credentials{"address": ref.Name}, nil
}

func recordOf(policy, secret string) v1alpha1.ArrayHost {
	return v1alpha1.ArrayHost{Spec: v1alpha1.ArrayHostSpec{
		NodeName: "w1", Policy: policy, Provider: "san",
		Access: v1alpha1.ArrayAccess{SecretRef: v1alpha1.SecretReference{Name: secret}, Address: secret},
	}}
}

func reasonOf(err error) string {
	if err == nil {
		return ""
	}
	return status.Explain(err).Reason
}

func TestRoutesOfANode(t *testing.T) {
	for name, c := range map[string]struct {
		secrets []string
		records []v1alpha1.ArrayHost
		want    []string
	}{
		"none":                      {nil, nil, nil},
		"two arrays":                {[]string{"a", "b"}, nil, []string{"a", "b"}},
		"two volumes on one":        {[]string{"a", "a"}, nil, []string{"a"}},
		"a record comes first":      {[]string{"a", "b"}, []v1alpha1.ArrayHost{recordOf("p", "b")}, []string{"b", "a"}},
		"another policy's record":   {nil, []v1alpha1.ArrayHost{recordOf("q", "b")}, nil},
		"no array for this node":    {[]string{"elsewhere"}, nil, nil},
		"a failure stops no other":  {[]string{"missing", "a"}, nil, []string{"SecretMissing", "a"}},
		"nor does a Secret's fault": {[]string{"malformed", "a"}, nil, []string{"Invalid", "a"}},
	} {
		var demands []Demand
		for _, secret := range c.secrets {
			demands = append(demands, Demand{Secret: provider.SecretRef{Name: secret}})
		}
		planner := newPlanner(t, &definer{plan: planAll}, "")
		node, err := planner.Plan(t.Context(), objects{nodeObject}, "w1", demands, c.records)
		require.NoError(t, err, name)
		require.NoError(t, node.Blocked, name)
		var routes []string
		for _, route := range node.Routes {
			routes = append(routes, route.Array.Address+reasonOf(route.Err))
		}
		assert.Equal(t, c.want, routes, name)
	}
}

func TestWhatBlocksANode(t *testing.T) {
	type response = provider.PlanHostResponse
	wait, invalid := &provider.Notice{Reason: "Wait", Message: "wait"}, provider.Errorf(provider.CodeInvalid, "bad")
	const otherZone = "nodeSelector: {matchLabels: {zone: b}}"
	receipt := response{
		Host: iscsiHost("n", "iqn.n"), Arrays: []provider.PlannedArray{{Receipt: &provider.Receipt{Name: "n"}}},
	}
	for name, c := range map[string]struct {
		spec     string
		departed bool
		response response
		err      error
		blocked  string
		problems int
	}{
		"not selected": {spec: otherZone, blocked: ReasonUnmanaged},
		"not managed":  {response: response{Unmanaged: true}, blocked: ReasonUnmanaged},
		"waiting":      {response: response{Wait: wait}, blocked: "Wait", problems: 1},
		"refused":      {err: invalid, blocked: "Invalid", problems: 1},
		"an undeclared input": {
			response: response{Needs: []provider.Need{{Kind: NodeKind}}}, blocked: "Internal", problems: 1,
		},
		"undeclared receipt": {response: receipt, blocked: "Internal", problems: 1},
		"departed":           {departed: true},
		"departed and waiting": {
			departed: true, response: response{WaitToUndefine: wait}, blocked: "Wait", problems: 1,
		},
	} {
		d := &definer{plan: func(provider.PlanHostRequest) (response, error) { return c.response, c.err }}
		world := objects{nodeObject}
		if c.departed {
			world = nil
		}
		node, err := newPlanner(t, d, c.spec).Plan(t.Context(), world, "w1", nil,
			[]v1alpha1.ArrayHost{recordOf("p", "a")})
		require.NoError(t, err, name)
		assert.Equal(t, c.blocked, reasonOf(node.Blocked), name)
		assert.Len(t, node.Problems, c.problems, name)
		assert.Equal(t, c.departed, node.Departed, name)
		assert.Equal(t, c.spec == otherZone, node.Keep, name)
	}
}

func TestAProviderThatIsDownSaysNothingOfTheNode(t *testing.T) {
	planner := newPlanner(t, &definer{}, "")
	// The catalog's wrapper accepts this code only from a plugin's supervisor.
	planner.Definer = &definer{plan: func(provider.PlanHostRequest) (provider.PlanHostResponse, error) {
		return provider.PlanHostResponse{}, provider.Errorf(provider.CodeProviderDown, "down")
	}}
	require.Error(t, planner.Check(t.Context()))
	for _, world := range []objects{{nodeObject}, nil} {
		node, err := planner.Plan(t.Context(), world, "w1", nil, []v1alpha1.ArrayHost{recordOf("p", "a")})
		assert.Nil(t, node)
		assert.Equal(t, provider.CodeProviderDown, provider.CodeOf(err))
	}
}

func TestTheProviderGetsItsInputsAndTheAgentsPorts(t *testing.T) {
	var last provider.PlanHostRequest
	d := &definer{plan: func(req provider.PlanHostRequest) (provider.PlanHostResponse, error) {
		last = req
		return provider.PlanHostResponse{Needs: []provider.Need{{Kind: classKind}}}, nil
	}}
	world := objects{nodeObject, "{kind: NodeInitiators, spec: {iqns: [iqn.agent]}}", "{kind: StorageClass}"}
	demands := []Demand{skipped("no Secret"), {Err: errors.New("unreadable")}}
	node, err := newPlanner(t, d, "prefix: prod, config: {port: 1}").Plan(t.Context(), world, "w1", demands, nil)
	require.NoError(t, err)
	assert.Equal(t, []string{"iqn.agent"}, last.Agent.IQNs)
	assert.Equal(t, provider.HostPolicy{Name: "p", Prefix: "prod", Config: []byte(`{"port":1}`)}, last.Policy)
	require.Len(t, last.Inputs, 1)
	assert.Equal(t, 1, last.Inputs[0].Count)
	assert.Len(t, node.Notes, 1)
	assert.Len(t, node.Problems, 1)

	d.plan = func(req provider.PlanHostRequest) (provider.PlanHostResponse, error) {
		return provider.PlanHostResponse{
			Needs: []provider.Need{{Kind: classKind, Name: fmt.Sprint(len(req.Inputs))}},
		}, nil
	}
	node, err = newPlanner(t, d, "").Plan(t.Context(), world, "w1", nil, nil)
	require.NoError(t, err)
	assert.ErrorContains(t, node.Blocked, "still asks for inputs")
}

func TestABadPolicyIsRefused(t *testing.T) {
	for spec, want := range map[string]string{
		"provider: other": `provider "other" is not loaded`,
		"nodeSelector: {matchExpressions: [{key: a, operator: Near}]}": "spec.nodeSelector",
	} {
		_, err := tryPlanner(t, &definer{}, spec)
		assert.ErrorContains(t, err, want)
	}
}

func TestOnlyTheDriversClassesCount(t *testing.T) {
	const secret = "parameters: {csi.storage.k8s.io/secret-namespace: ns, csi.storage.k8s.io/secret-name: "
	demands, err := newPlanner(t, &definer{}, "").ClassDemands(t.Context(), objects{
		"{kind: StorageClass, provisioner: san.test, " + secret + "ours}}",
		"{kind: StorageClass, provisioner: other.test, " + secret + "theirs}}",
	})
	require.NoError(t, err)
	assert.Equal(t, []Demand{{Secret: provider.SecretRef{Namespace: "ns", Name: "ours"}}}, demands)
}

func TestWhyADepartedNodesHostIsKept(t *testing.T) {
	for want, c := range map[string]struct {
		spec  string
		known v1alpha1.ArrayHostStatus
	}{
		"":                        {"", v1alpha1.ArrayHostStatus{Origin: v1alpha1.OriginCreating}},
		"Orlop did not create it": {"", v1alpha1.ArrayHostStatus{Origin: v1alpha1.OriginAdopted}},
		"the policy keeps departed nodes": {
			"departedNodes: Keep", v1alpha1.ArrayHostStatus{Origin: v1alpha1.OriginCreated},
		},
		"the node was not to be undefined": {
			"", v1alpha1.ArrayHostStatus{Origin: v1alpha1.OriginCreated, KeepDefinition: true},
		},
	} {
		assert.Equal(t, want, newPlanner(t, &definer{}, c.spec).ReasonToKeep(&v1alpha1.ArrayHost{Status: c.known}))
	}
}

func TestARecordStaysWithAPolicyThatManagesIt(t *testing.T) {
	planner := newPlanner(t, &definer{}, "")
	for _, c := range []struct{ policy, reason, want string }{
		{"p", v1alpha1.ReasonReady, ""},
		{"q", v1alpha1.ReasonReady, v1alpha1.ReasonConflict},
		{"q", ReasonUnmanaged, ""},
		{"deleted", v1alpha1.ReasonReady, ""},
	} {
		record := recordOf(c.policy, "a")
		record.Status.Conditions = []metav1.Condition{{Type: v1alpha1.ConditionReady, Reason: c.reason}}
		err := planner.ManagedByAnother(&record, func(policy string) bool { return policy != "deleted" })
		assert.Equal(t, c.want, reasonOf(err), c)
	}
}
