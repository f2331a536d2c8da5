package hostplan

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/provider"
)

func TestOnlyTheNodesOwnPortsLeaveAnAdoptedHost(t *testing.T) {
	node := &Node{Host: provider.Host{Connectivity: provider.ConnectivityFC, Ports: []string{"new"}}}
	for name, c := range map[string]struct {
		origin        v1alpha1.HostOrigin
		connectivity  provider.Connectivity
		present, want []string
		partial       bool
	}{
		"our host":      {v1alpha1.OriginCreated, "fc", []string{"old", "theirs"}, []string{"new"}, false},
		"nothing stale": {v1alpha1.OriginAdopted, "fc", []string{"theirs"}, []string{"new"}, true},
		"stale beside theirs": {
			v1alpha1.OriginAdopted, "fc", []string{"old", "theirs"}, []string{"new", "theirs"}, false,
		},
		"a new transport":      {v1alpha1.OriginAdopted, "iscsi", []string{"old"}, []string{"new"}, false},
		"theirs would be lost": {v1alpha1.OriginAdopted, "iscsi", []string{"old", "theirs"}, []string{"new"}, true},
	} {
		host := node.wanted(c.origin, []string{"old"}, &provider.Host{Connectivity: c.connectivity, Ports: c.present})
		assert.Equal(t, c.want, host.Ports, name)
		assert.Equal(t, c.partial, host.Partial, name)
	}
}

func TestOrigin(t *testing.T) {
	node := &Node{Host: provider.Host{Ports: []string{"new"}}, Inherited: []string{"heirloom"}}
	known := v1alpha1.ArrayHostStatus{HostName: "recorded", Origin: v1alpha1.OriginCreating, Ports: []string{"old"}}
	for _, c := range []struct {
		name, port string
		want       v1alpha1.HostOrigin
	}{
		{"recorded", "new", v1alpha1.OriginCreated},
		{"recorded", "old", v1alpha1.OriginCreated},
		{"recorded", "stranger", ""},
		{"other", "new", v1alpha1.OriginAdopted},
		{"other", "old", ""},
		{"heirloom", "new", v1alpha1.OriginCreated},
		{"heirloom", "stranger", ""},
	} {
		origin, err := node.origin(known, provider.InspectHostResponse{
			Found: &provider.Host{Name: c.name, Ports: []string{c.port}},
		})
		assert.Equal(t, c.want, origin, c)
		assert.Equal(t, c.want == "", provider.CodeOf(err) == provider.CodeConflict, c)
	}
}

func TestARecordKeepsItsRouteUntilThatFails(t *testing.T) {
	planner := &Planner{Policy: &v1alpha1.HostPolicy{}}
	record := &v1alpha1.ArrayHost{
		ObjectMeta: metav1.ObjectMeta{Name: "record"}, Spec: v1alpha1.ArrayHostSpec{ArrayID: "A"},
	}
	node := &Node{
		Name: "n", Routes: []Route{
			{Array: provider.Array{Address: "recorded"}, Record: record}, {Array: provider.Array{Address: "other"}},
		},
	}
	targets := func(id string, err error) []Target {
		found, errs := planner.Targets(node, func(array provider.Array) (provider.InspectArrayResponse, error) {
			if array.Address == "other" {
				return provider.InspectArrayResponse{ID: "A"}, nil
			}
			return provider.InspectArrayResponse{ID: id}, err
		})
		require.Empty(t, errs)
		require.Equal(t, "record", found[0].Name)
		return found
	}
	assert.Equal(t, "recorded", targets("A", nil)[0].Array.Address)
	assert.Equal(t, "recorded", targets("", ErrUnidentified)[0].Array.Address)
	assert.Equal(t, "other", targets("", errors.New("down"))[0].Array.Address)
	assert.Len(t, targets("B", nil), 2)

	// A departed node must not be undefined on whatever has the address now.
	node.Routes, node.Departed = node.Routes[:1], true
	found := targets("B", nil)
	require.Len(t, found, 1)
	assert.ErrorContains(t, found[0].Err, "is now array B, not A")
}

func TestAClassNamesTheSecretThatAttaches(t *testing.T) {
	demand := func(pairs ...string) Demand {
		class := &storagev1.StorageClass{Parameters: map[string]string{}}
		for i := 0; i < len(pairs); i += 2 {
			class.Parameters["csi.storage.k8s.io/"+pairs[i]] = pairs[i+1]
		}
		return fromClass(class)
	}
	assert.Equal(t, "n/attach", demand("secret-name", "all", "secret-namespace", "n",
		"controller-publish-secret-name", "attach", "controller-publish-secret-namespace", "n").Secret.String())
	require.ErrorContains(t, demand("secret-name", "${pv.name}", "secret-namespace", "n").Err, "use mode OnAttach")
	require.ErrorContains(t, demand("secret-name", "all").Err, "csi.storage.k8s.io/secret-namespace")
	require.ErrorContains(t, demand().Err, "names no Secret")
}

func TestAnInlineVolumeIsFollowedOrSkipped(t *testing.T) {
	inline := &corev1.PersistentVolumeSpec{}
	attachment := &storagev1.VolumeAttachment{ObjectMeta: metav1.ObjectMeta{Name: "a"}}
	attachment.Spec.Source.InlineVolumeSpec = inline
	problem := status.Explain(FromAttachment(attachment, nil).Err)
	assert.Equal(t, ReasonSkipped, problem.Reason)
	assert.Contains(t, problem.Message, "inline volume of VolumeAttachment a")

	inline.CSI = &corev1.CSIPersistentVolumeSource{
		ControllerPublishSecretRef: &corev1.SecretReference{Namespace: "n", Name: "s"},
	}
	assert.Equal(t, Demand{Secret: provider.SecretRef{Namespace: "n", Name: "s"}}, FromAttachment(attachment, nil))
}

func TestRecordNamesAreValidAndDistinct(t *testing.T) {
	long := strings.Repeat("a", 199) + "." + strings.Repeat("b", 50)
	assert.Empty(t, validation.IsDNS1123Subdomain(RecordName("p", long, "0000ABC")))
	assert.NotEqual(t, RecordName("p", long, "1"), RecordName("p", long+"c", "1"))
}

func TestOneNodeUnderTwoPoliciesIsNoConflict(t *testing.T) {
	var ports Ports
	a, again, b := Claimant{"p", "a"}, Claimant{"q", "a"}, Claimant{"p", "b"}
	ports.Claim(a, []string{"x"})
	ports.Claim(again, []string{"x"})
	require.NoError(t, ports.Conflict(a))
	assert.ElementsMatch(t, []Claimant{a, again}, ports.Claim(b, []string{"x", "y"}))
	require.ErrorContains(t, ports.Conflict(a), "node a shares the initiator x with b")
	assert.ElementsMatch(t, []Claimant{a, again}, ports.Claim(b, nil))
	require.NoError(t, ports.Conflict(a))
}
