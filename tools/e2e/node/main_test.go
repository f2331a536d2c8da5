// Package node_test checks Orlop's promises where users meet them: in running pods.
package node_test

import (
	"testing"

	"github.com/orlop-storage/orlop/tools/internal/e2e/realnode"
)

func TestMain(m *testing.M) { realnode.Main(m, realnode.Options{Providers: []string{"ibm-block"}}) }
