package account

import (
	"io"
	"net/http"
	"sync"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
)

// detachBody keeps a request's body from being read once the call has returned. net/http may go on sending
// after an early answer or a cancellation, and UploadStream has unmapped its buffers by then, which would
// crash the process.
type detachBody struct{}

func (detachBody) Do(req *policy.Request) (*http.Response, error) {
	if req.Body() == nil {
		return req.Next()
	}
	body := &detachableBody{ReadSeekCloser: req.Body()}
	if err := req.SetBody(body, req.Raw().Header.Get("Content-Type")); err != nil {
		return nil, err
	}
	defer body.detach()
	return req.Next()
}

type detachableBody struct {
	io.ReadSeekCloser

	mu       sync.Mutex
	detached bool
}

func (b *detachableBody) Read(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.detached {
		return 0, http.ErrBodyReadAfterClose
	}
	return b.ReadSeekCloser.Read(p)
}

func (b *detachableBody) detach() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.detached = true
}
