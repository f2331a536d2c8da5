package mover

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSlotsKeepTheirLimitsAndWakeInOrder(t *testing.T) {
	s := newSlots(3, 2)
	var woken []string
	take := func(name, backend, repository string) bool {
		wake := func() { woken = append(woken, name) }
		return s.take(&slot{name: name, backend: backend, repository: repository, wake: wake})
	}

	assert.True(t, take("a1", "a", "shop"))
	assert.False(t, take("prune", "b", "shop"), "one writer for each repository")
	assert.True(t, take("a2", "a", ""))
	assert.False(t, take("a3", "a", ""), "two for each Backend")
	assert.True(t, take("b1", "b", ""), "a busy Backend holds up no other")
	assert.False(t, take("c1", "c", ""), "three in all")
	assert.True(t, take("a1", "a", "shop"), "a task that is repeated keeps its slot")

	s.release("b1")
	assert.Equal(t, []string{"c1"}, woken, "those before it still do not fit")
	assert.False(t, take("d1", "d", ""), "the slot is reserved")
	s.release("a1")
	s.release("a2")
	assert.Equal(t, []string{"c1", "prune", "a3"}, woken)
	assert.True(t, take("prune", "b", "shop"))
}
