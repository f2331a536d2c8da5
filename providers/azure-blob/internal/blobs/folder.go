// Package blobs moves data in and out of a container, as streams: the files of
// a backup store, and the contents of a volume.
package blobs

import (
	"context"
	"errors"
	"io"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blockblob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/providers/azure-blob/internal/account"
	"github.com/orlop-storage/orlop/providers/azure-blob/internal/config"
)

const (
	// An upload holds blockWorkers blocks in memory, and has 50,000 at most.
	blockSize    = 16 << 20
	blockWorkers = 2
)

// Folder is the blobs of a container below one path.
type Folder struct {
	account   *account.Account
	container string
	// prefix is empty, or ends in a slash.
	prefix string
}

// Open returns a folder, or the whole container if dir is empty.
func Open(acct *account.Account, containerName, dir string) (Folder, error) {
	if !config.IsContainerName(containerName) {
		return Folder{}, provider.Errorf(provider.CodeInvalid, "%q is not a container's name: use %s",
			containerName, config.ContainerRule)
	}
	if hasDotDot(dir) {
		return Folder{}, provider.Errorf(provider.CodeInvalid, "the path %q would leave its folder", dir)
	}
	return Folder{account: acct, container: containerName, prefix: strings.TrimLeft(path.Clean("/"+dir)+"/", "/")}, nil
}

// hasDotDot reports whether a name has a ".." segment. Azure takes a backslash for a slash.
func hasDotDot(name string) bool {
	return slices.Contains(strings.Split(strings.ReplaceAll(name, `\`, "/"), "/"), "..")
}

// escapes reports whether a name would leave its folder if a server or proxy resolved its ".." segments.
func escapes(name string) bool {
	return hasDotDot(path.Clean(strings.TrimLeft(strings.ReplaceAll(name, `\`, "/"), "/")))
}

func (f Folder) blob(name string) *blockblob.Client {
	return f.account.Container(f.container).NewBlockBlobClient(f.prefix + name)
}

func (f Folder) explain(verb, name string, err error) error {
	return f.account.Explain(verb+" "+f.container+"/"+f.prefix+name, err)
}

// entry is what a listing says of a blob.
type entry struct {
	// name is relative to the folder.
	name       string
	properties container.BlobProperties
	metadata   map[string]*string
}

func (e entry) size() int64 { return deref(e.properties.ContentLength) }

// isDirectory recognises the empty blobs that blobfuse, and accounts with a
// hierarchical namespace, use for folders.
func (e entry) isDirectory() bool {
	for name, value := range e.metadata {
		if strings.EqualFold(name, "hdi_isfolder") && strings.EqualFold(deref(value), "true") {
			return e.size() == 0
		}
	}
	return false
}

// walk visits the blobs whose names start with prefix, a page at a time.
func (f Folder) walk(ctx context.Context, prefix string, visit func(entry) error) error {
	pager := f.account.Container(f.container).NewListBlobsFlatPager(&container.ListBlobsFlatOptions{
		Prefix: new(f.prefix + prefix), Include: container.ListBlobsInclude{Metadata: true},
	})
	for pager.More() {
		var raw *http.Response
		page, err := pager.NextPage(policy.WithCaptureResponse(ctx, &raw))
		if err == nil {
			err = restoreCase(deref(page.Segment).BlobItems, raw)
		}
		if err != nil {
			return err
		}
		for _, item := range deref(page.Segment).BlobItems {
			if name := strings.TrimPrefix(deref(item.Name), f.prefix); name != "" {
				if err := visit(entry{
					name: name, properties: deref(item.Properties), metadata: item.Metadata,
				}); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// download is a blob's body. It resumes after a broken connection, and fails if
// the blob has changed by then.
type download struct {
	body   io.ReadCloser
	folder Folder
	name   string
}

func (f Folder) download(ctx context.Context, name string) (blob.DownloadStreamResponse, io.ReadCloser, error) {
	response, err := f.blob(name).DownloadStream(ctx, nil)
	if err != nil {
		return response, nil, err
	}
	return response, download{body: response.NewRetryReader(ctx, nil), folder: f, name: name}, nil
}

func (d download) Read(p []byte) (int, error) {
	n, err := d.body.Read(p)
	if err != nil && !isEOF(err) {
		err = d.folder.explain("read", d.name, err)
	}
	return n, err
}

func (d download) Close() error { return d.body.Close() }

// upload is a caller's stream. The SDK commits a blob when any error wraps
// io.EOF, as that of a broken connection may, so no error keeps its chain.
type upload struct{ body io.Reader }

func (u upload) Read(p []byte) (int, error) {
	n, err := u.body.Read(p)
	if err != nil && !isEOF(err) {
		err = unreadable(err)
	}
	return n, err
}

func unreadable(err error) error {
	if coded, ok := errors.AsType[*provider.Error](err); ok {
		return coded
	}
	return provider.Errorf(provider.CodeOf(err), "cannot read the data to store: %v", err)
}

func isEOF(err error) bool {
	return err == io.EOF //nolint:errorlint // A wrapped EOF is a failure, not the end of the data.
}

func deref[T any](p *T) (value T) {
	if p != nil {
		value = *p
	}
	return value
}
