package azureblob_test

import (
	"context"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/bloberror"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/core/provider/providertest"
	azureblob "github.com/orlop-storage/orlop/providers/azure-blob"
)

const kubeflowSite = `
apiVersion: azureblob.orlop.dev/v1alpha1
kind: KubeflowStorage
metadata: {name: aaw}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: fdi-aaw-configuration, namespace: daaas-system}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: provisioned}
spec:
  mountOptions: ["-o allow_other"]
  csi: {driver: blob.csi.azure.com, volumeHandle: "group#account#container##ml#"}
`

func TestConformance(t *testing.T) {
	fixture, err := providertest.ParseFixture([]byte(kubeflowSite))
	require.NoError(t, err)
	fixture.Backend = backendWith(t, config{"readerMount": readerMount}, keySecret(t))
	fixture.ArchiveBackend = backendWith(t, config{"container": "conformance", "prefix": "cluster"}, keySecret(t))
	fixture.ArchiveBackend.Name = "vault"
	fixture.WrongCredentials = provider.Credentials{
		"azurestorageaccountname": account, "azurestorageaccountkey": "d3Jvbmcta2V5",
	}
	owner := storage(t).Client(t, account)
	fixture.Hooks = providertest.Hooks{
		MakeUnmarked: func(ctx context.Context, volume string) error {
			_, err := owner.CreateContainer(ctx, volume, nil)
			return err
		},
		Remove: func(ctx context.Context, volume string) error {
			if _, err := owner.DeleteContainer(ctx, volume, nil); !bloberror.HasCode(err, bloberror.ContainerNotFound) {
				return err
			}
			return nil
		},
	}
	providertest.Run(t, azureblob.New(),
		"github.com/orlop-storage/orlop/providers/azure-blob/cmd/orlop-provider-azure-blob", fixture)
}
