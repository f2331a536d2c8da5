package backup_test

import (
	"context"
	"fmt"
	"log"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client/config"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/backup"
)

// This backs up one namespace of the cluster of the current kubeconfig, and waits.
func ExampleClient_Create() {
	ctx := context.Background()
	client, err := backup.New(ctx, config.GetConfigOrDie(), backup.Options{})
	if err != nil {
		log.Fatal(err)
	}
	shop := &v1alpha1.Backup{
		ObjectMeta: metav1.ObjectMeta{Name: "shop-1"},
		Spec: v1alpha1.BackupSpec{
			Backend: "vault", Filters: v1alpha1.Filters{IncludeNamespaces: []string{"shop"}},
		},
	}
	if err := client.Create(ctx, shop); err != nil {
		log.Fatal(err)
	}
	if err := client.Follow(ctx, shop, func() { fmt.Println(shop.Status.Phase) }); err != nil {
		log.Fatal(err)
	}
}
