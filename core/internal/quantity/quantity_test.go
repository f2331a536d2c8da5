package quantity_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/orlop-storage/orlop/core/internal/quantity"
)

func TestCheck(t *testing.T) {
	for _, text := range []string{"10Gi", "0.5", "8Ei", "1E", "12e6", "1e-99", "9223372036854775807", "lots"} {
		assert.NoError(t, quantity.Check(text), text)
	}
	for _, text := range []string{
		"1e999999999", "1e-999999999", "0E+999999999", " 1e100 ", "1e4294967296",
		strings.Repeat("9", 65), "0." + strings.Repeat("0", 1<<20) + "1",
	} {
		assert.ErrorIs(t, quantity.Check(text), quantity.ErrOutOfRange, "%.20s", text)
	}
}

func TestQuantitiesAreFoundByTheirType(t *testing.T) {
	for spec, field := range map[string]string{
		`{"containers": [{}, {"resources": {"limits": {"cpu": "1e-999999999"}}}]}`: "spec." +
			"containers[1].resources.limits.cpu",

		`{"volumes": [{"emptyDir": {"sizeLimit": "1e999999999"}}]}`: "spec.volumes[0].emptyDir.sizeLimit",
		`{"overhead": {"b": 1e-999999999, "a": 1e999999999}}`:       "spec.overhead.a",
		`{"overhead": {"a": " -.5E+999 "}}`:                         "spec.overhead.a",
		`{"overhead": {"a": "1\u0065999"}}`:                         "spec.overhead.a",
		`{"overhead": {"a": "` + strings.Repeat("9", 65) + `Ki"}}`:  "spec.overhead.a",
	} {
		err := quantity.CheckJSON([]byte(`{"spec": `+spec+`}`), &corev1.Pod{})
		assert.Equal(t, &quantity.FieldError{Field: field}, err)
	}
	for _, pod := range []string{
		`{"metadata": {"labels": {"commit": "1e234567"}}, "spec": {"overhead": {"cpu": "1"}, "unknown": "1e999"}}`,
		`{"spec": {"containers": "1e999", "overhead": [[]], "nodeName": {"a": [1e999]}}}`,
		`{"spec"`, `[]`, ``,
	} {
		assert.NoError(t, quantity.CheckJSON([]byte(pod), &corev1.Pod{}), pod)
	}
}
