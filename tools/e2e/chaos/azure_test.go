package chaos_test

import (
	"fmt"
	"net/http"
	"path"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/bloberror"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/sas"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/tools/internal/chaos/proxy"
	"github.com/orlop-storage/orlop/tools/internal/testbed/azurite"
)

const account = "acct1"

func (s *site) startAzure() {
	s.storage = azurite.Start(s.t, azurite.Options{})
	s.azure = proxy.Start(s.t, proxy.Options{
		Target: s.storage.URL, Transport: s.storage.HTTP.Transport,
		Admit: func(request *http.Request) string { return request.URL.Query().Get("sig") },
		Arrived: func(request proxy.Request) {
			if request.Write {
				s.model.WroteToBackend(request.String())
			} else if path.Base(request.Path) == account {
				s.checks.Add(1)
				s.model.Checked()
			}
		},
		Answered: func(request proxy.Request, status int) {
			isContainer := path.Dir(request.Path) == "/"+account
			if request.Method == http.MethodDelete && status == http.StatusAccepted && isContainer {
				s.trace.Print("  saw container deleted: ", path.Base(request.Path))
				s.model.VolumeDeleted(path.Base(request.Path))
			}
		},
	})
	s.issueSAS()
}

// issueSAS puts a new credential for the account in the Backend's Secret.
func (s *site) issueSAS() {
	key, err := azblob.NewSharedKeyCredential(account, s.storage.Key(account))
	require.NoError(s.t, err)
	permissions := sas.AccountPermissions{Read: true, Write: true, Delete: true, List: true, Create: true}
	resources := sas.AccountResourceTypes{Service: true, Container: true, Object: true}
	token, err := sas.AccountSignatureValues{
		ExpiryTime:  time.Now().UTC().AddDate(0, 0, 7+len(s.secrets)),
		Permissions: permissions.String(), ResourceTypes: resources.String(),
	}.SignWithSharedKey(key)
	require.NoError(s.t, err)
	s.signature = token.Signature()
	s.secrets = append(s.secrets, s.signature)
	s.apply(`{apiVersion: v1, kind: Secret, metadata: {namespace: %s, name: azure}, stringData: {
  azurestorageaccountname: %s, azurestorageaccountsastoken: %q}}`, orlopNamespace, account, token.Encode())
}

func (s *site) createContainer(name string) {
	_, err := s.storage.Client(s.t, account).CreateContainer(s.t.Context(), name, nil)
	require.NoError(s.t, err)
}

// storeBlob writes a blob as a tenant would, if the container is there.
func (s *site) storeBlob(container string, shareID int) {
	blob := fmt.Sprint("blob-", s.nextNumber())
	_, err := s.storage.Client(s.t, account).UploadBuffer(s.t.Context(), container, blob, []byte(blob), nil)
	if !bloberror.HasCode(err, bloberror.ContainerNotFound) {
		require.NoError(s.t, err)
		s.trace.Printf("  stored %s/%s", container, blob)
		s.model.Stored(container, blob, shareID)
	}
}

func (s *site) blobsIn(container string) (names []string) {
	for pager := s.storage.Client(s.t, account).NewListBlobsFlatPager(container, nil); pager.More(); {
		page, err := pager.NextPage(s.t.Context())
		require.NoError(s.t, err)
		for _, blob := range page.Segment.BlobItems {
			names = append(names, *blob.Name)
		}
	}
	return names
}
