package render_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

func TestASharedObjectGoesWithItsLastOwner(t *testing.T) {
	env, host := start(t)
	env.Apply(block(configMap("common-input",
		fmt.Sprintf("objects: '[%s]'", entry(configMap("common", "v: one"), "ownership: Shared")))))
	names := []string{"common-a", "common-b", "common-c"}
	for _, name := range names {
		env.Apply(bundleWith(name, "from: {namespace: "+home+", name: common-input}"))
	}
	common := configMapNamed("common")
	env.WaitFor(common, func() bool { return slices.Equal(ownerNames(common), names) })

	host.WaitIdle()
	mark := env.Mark()
	env.Patch(configMapNamed("common-input"),
		fmt.Sprintf("{data: {objects: '[%s]'}}", entry(configMap("common", "v: two"), "ownership: Shared")))
	env.WaitFor(common, func() bool { return common.Data["v"] == "two" })
	host.WaitIdle()
	assert.Equal(t, []string{"patch configmaps"}, describeAll(host.Writes(mark)), "one change is one write")

	env.Apply(bundle("common-a"))
	env.Delete(source("common-b"))
	env.WaitFor(common, func() bool { return slices.Equal(ownerNames(common), names[2:]) })
	env.Delete(source("common-c"))
	env.WaitGone(common)
}

func TestAHandMadeSharedObjectOutlivesItsSources(t *testing.T) {
	env, host := start(t)
	env.Apply(block(configMap("handmade", "theirs: kept")))
	src := env.Apply(bundle("handmade",
		entry(configMap("handmade", "ours: added"), "ownership: Shared", "adopt: true")))[0]
	env.WaitReady(src)
	config := configMapNamed("handmade")
	env.Get(config)
	assert.Empty(t, config.OwnerReferences)

	env.Delete(src)
	env.WaitGone(src)
	host.WaitIdle()
	env.Get(config)
	assert.Equal(t, map[string]string{"theirs": "kept", "ours": "added"}, config.Data)
}

func TestALinkIsUndoneBeforeItsSourceGoes(t *testing.T) {
	env, host := start(t)
	env.Apply(block(configMap("link-old", "a: b"), configMap("link-new", "a: b")))
	src := env.Apply(bundle("link", entry(configMap("link-old", "a: ignored"), "ownership: Linked")))[0]
	old, current := configMapNamed("link-old"), configMapNamed("link-new")
	env.WaitFor(old, func() bool { return slices.Equal(ownerNames(old), []string{"link"}) })
	assert.Equal(t, "b", old.Data["a"])
	assert.Empty(t, old.Labels)

	host.Stop()
	env.Apply(bundle("link", entry(configMap("link-new", ""), "ownership: Linked")))
	host.Start()
	env.WaitFor(old, func() bool { return len(old.OwnerReferences) == 0 })
	env.WaitFor(current, func() bool { return len(current.OwnerReferences) == 1 })
	env.Eventually(func(t testbed.T) {
		env.For(t).Get(src)
		assert.Equal(t, "Linked/ConfigMap/orlop-system/link-new", src.GetAnnotations()["orlop.dev/links"])
	})

	env.Delete(src)
	env.WaitGone(src)
	env.Get(current)
	assert.Empty(t, current.OwnerReferences)
}
