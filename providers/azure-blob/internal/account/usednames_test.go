package account

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestAnAccountIsListedOnlyWhenThatIsCheaper(t *testing.T) {
	for name, c := range map[string]struct {
		containers, made   int
		apart              time.Duration
		fails              bool
		listings, requests int
	}{
		"a few":                    {made: 15, requests: 15},
		"many":                     {made: 1000, listings: 1, requests: 15},
		"some, in a large account": {containers: 10_000, made: 42, requests: 42},
		"many, in a large account": {containers: 10_000, made: 1000, listings: 1, requests: 99},
		"many, far apart":          {made: 100, apart: 10 * time.Second, requests: 100},
		"many, in two windows":     {made: 62, apart: time.Second, listings: 2, requests: 30},
		"the listing fails":        {made: 100, fails: true, listings: 1, requests: 100},
	} {
		var used usedNames
		now, listings, requests := time.Now(), 0, 0
		list := func() ([]string, bool) {
			listings++
			return nil, !c.fails
		}
		for i := range c.made {
			if now = now.Add(c.apart); !used.neverUsed(fmt.Sprint(i), now, c.containers, list) {
				requests++
			}
		}
		assert.Equal(t, []int{c.listings, c.requests}, []int{listings, requests}, name)
	}
}

func TestAListedOrRepeatedNameIsAskedAboutAgain(t *testing.T) {
	var used usedNames
	neverUsed := func(name string) bool {
		return used.neverUsed(name, time.Unix(1, 0), 0, func() ([]string, bool) { return []string{"deleted"}, true })
	}
	for i := range bulkNames {
		neverUsed(fmt.Sprint(i))
	}
	assert.True(t, neverUsed("new"))
	assert.False(t, neverUsed("new"))
	assert.False(t, neverUsed("deleted"))
}
