package mover

import (
	"cmp"
	"testing"

	"github.com/stretchr/testify/assert"
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestSlotsKeepTheirLimitsAndWakeInOrder(t *testing.T) {
	s := newSlots(3, 2)
	var woken []string
	take := func(name, backend, repository string) bool {
		wake := func() { woken = append(woken, name) }
		return s.take(&slot{
			name: name, backend: backend, repository: cmp.Or(repository, name), purpose: Adds, wake: wake,
		})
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

func TestOnlyReadersShareARepository(t *testing.T) {
	for pair, together := range map[[2]Purpose]bool{
		{Reads, Reads}: true, {Reads, Adds}: true, {Adds, Reads}: true,
		{Adds, Adds}: false, {Reads, Prunes}: false, {Prunes, Reads}: false, {Adds, Prunes}: false,
		{Prunes, Adds}: false,
	} {
		s := newSlots(9, 9)
		assert.True(t, s.take(&slot{name: "first", repository: "shop", purpose: pair[0]}))
		assert.True(t, s.take(&slot{name: "elsewhere", repository: "till", purpose: pair[1]}), pair)
		assert.Equal(t, together, s.take(&slot{name: "second", repository: "shop", purpose: pair[1]}), pair)
	}
}

func TestTheNextLeaderKnowsWhatAJobDoes(t *testing.T) {
	onJob := func(annotations map[string]string) *slot {
		return slotOf(&batchv1.Job{ObjectMeta: metav1.ObjectMeta{Name: "job", Annotations: annotations}})
	}
	for _, purpose := range []Purpose{Reads, Adds, Prunes} {
		held := &slot{name: "job", backend: "array", repository: "s3:store/my shop", purpose: purpose}
		assert.Equal(t, held, onJob(held.annotations()))
	}
	assert.Equal(t, Adds, onJob(map[string]string{annotationSlot: "array shop"}).purpose, "of an older release")
	assert.Equal(t, Reads, onJob(map[string]string{annotationSlot: "array "}).purpose, "of an older release")
}
