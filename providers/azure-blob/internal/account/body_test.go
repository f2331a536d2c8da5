package account

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/providers/azure-blob/internal/config"
)

// refusesEarly answers before it has read the body, and keeps that, as net/http's writer does.
type refusesEarly struct{ body io.Reader }

func (r *refusesEarly) Do(req *http.Request) (*http.Response, error) {
	r.body = req.Body
	return &http.Response{StatusCode: http.StatusForbidden, Request: req, Body: http.NoBody}, nil
}

func TestAnUploadsBufferIsNotReadAfterItHasFailed(t *testing.T) {
	transport := &refusesEarly{}
	client, err := newClient(config.Login{URL: "https://account.test", SAS: "sig=x"}, transport)
	require.NoError(t, err)

	blob := client.NewContainerClient("box").NewBlockBlobClient("file")
	_, err = blob.UploadStream(t.Context(), strings.NewReader("data"), nil)
	require.ErrorContains(t, err, "403")

	_, err = io.ReadAll(transport.body)
	assert.ErrorIs(t, err, http.ErrBodyReadAfterClose)
}
