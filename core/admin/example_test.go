package admin_test

import (
	"context"
	"fmt"
	"log"

	"sigs.k8s.io/controller-runtime/pkg/client/config"

	"github.com/orlop-storage/orlop/core/admin"
)

// This lists what waits for approval in the cluster of the current kubeconfig.
func ExampleClient_Status() {
	client, err := admin.New(config.GetConfigOrDie(), admin.Options{})
	if err != nil {
		log.Fatal(err)
	}
	states, err := client.Status(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	for _, state := range states {
		if state.Hold != nil {
			fmt.Println(state.Ref, state.Hold.ID, state.Hold.Summary)
		}
	}
}

func ExampleRef() {
	fmt.Println(admin.Ref{Kind: "Share", Name: "census"})
	fmt.Println(admin.Ref{Kind: "Driver", Namespace: "storage", Name: "rbd.csi.ceph.com"})
	// Output:
	// share/census
	// driver/rbd.csi.ceph.com in storage
}
