package plan_test

import (
	"flag"
	"log"
	"testing"
)

// TestMain makes the property tests repeatable. -rapid.seed tries other cases.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		log.Fatal(err)
	}
	m.Run()
}
