package preview

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func TestAHandOverAndWhatFollowsAreOneChangeInEitherOrder(t *testing.T) {
	claim := func(state string) *unstructured.Unstructured {
		object := &unstructured.Unstructured{}
		object.SetKind("PersistentVolumeClaim")
		object.SetName("data")
		object.SetResourceVersion("7")
		object.SetLabels(map[string]string{"state": state})
		return object
	}
	ends := map[Action]*unstructured.Unstructured{Delete: nil, Update: claim("relabelled"), Replace: claim("new")}
	for action, end := range ends {
		handOver := func(s *session) *write {
			return s.record(shareRef("old"), Update, claim("old"), claim("handed over"))
		}
		follow := func(s *session) *write { return s.record(shareRef("new"), action, claim("handed over"), end) }
		for _, order := range [][2]func(*session) *write{{handOver, follow}, {follow, handOver}} {
			s := &session{}
			order[0](s)
			net := order[1](s)
			assert.Equal(t, []any{action, claim("old"), end}, []any{net.action, net.before, net.after})
		}
	}
}
