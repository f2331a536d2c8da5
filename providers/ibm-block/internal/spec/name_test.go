package spec

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestName(t *testing.T) {
	assert.Equal(t, "prod_w1.example.test", Name("prod", "w1.example.test"))
	assert.Equal(t, "w1", Name("", "w1"))
	assert.Equal(t, "_10.0.0.1", Name("", "10.0.0.1"))
	assert.Equal(t, "prod_10.0.0.1", Name("prod", "10.0.0.1"))

	long := strings.Repeat("n", 70)
	assert.Len(t, Name("prod", long+"1"), 63)
	assert.NotEqual(t, Name("prod", long+"1"), Name("prod", long+"2"))
}

func FuzzNameIsLegal(f *testing.F) {
	f.Add("prod", "w1")
	f.Add("", "9 nœud/")
	f.Add("a b", strings.Repeat("n", 253))
	f.Fuzz(func(t *testing.T, prefix, node string) {
		if CheckPrefix(prefix) == nil {
			assert.NoError(t, checkName(Name(prefix, node)))
		}
	})
}
