package blobs

import (
	"archive/tar"
	"io/fs"
	"net/url"
	"path"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"

	"github.com/orlop-storage/orlop/core/provider"
)

// What a blob has beyond its bytes travels in PAX records. They are named as
// extended attributes, which tar passes over in silence. Backups hold them, so
// they can never change.
const (
	recordPrefix   = "SCHILY.xattr.user.azure."
	recordMetadata = recordPrefix + "metadata."
	// recordName holds a name that is not a clean path, such as "a//b" or "a/". It
	// says that the last part of the entry's own name is escaped.
	recordName = recordPrefix + "name"
)

func headerRecords(h *blob.HTTPHeaders) map[string]**string {
	return map[string]**string{
		recordPrefix + "content-type":        &h.BlobContentType,
		recordPrefix + "content-encoding":    &h.BlobContentEncoding,
		recordPrefix + "content-language":    &h.BlobContentLanguage,
		recordPrefix + "content-disposition": &h.BlobContentDisposition,
		recordPrefix + "cache-control":       &h.BlobCacheControl,
	}
}

func tarHeader(e entry, headers blob.HTTPHeaders) *tar.Header {
	header := &tar.Header{
		Typeflag: tar.TypeReg, Name: e.name, Size: e.size(), Mode: 0o644,
		ModTime: deref(e.properties.LastModified), Format: tar.FormatPAX, PAXRecords: map[string]string{},
	}
	if !fs.ValidPath(e.name) || e.name == "." {
		header.Name, header.PAXRecords[recordName] = escapeName(e.name), e.name
	}
	if e.isDirectory() {
		header.Typeflag, header.Name, header.Mode = tar.TypeDir, header.Name+"/", 0o755
	}
	for record, field := range headerRecords(&headers) {
		if value := deref(*field); value != "" {
			header.PAXRecords[record] = value
		}
	}
	for name, value := range e.metadata {
		header.PAXRecords[recordMetadata+name] = deref(value)
	}
	return header
}

// escapeName keeps a name's clean folders as they are, so that the entry lies in
// them for whoever reads one folder of the tar.
func escapeName(name string) string {
	var folders string
	for {
		first, rest, _ := strings.Cut(name, "/")
		if rest == "" || first == "" || first == "." || first == ".." {
			return folders + strings.ReplaceAll(url.PathEscape(name), ".", "%2E")
		}
		folders, name = folders+first+"/", rest
	}
}

// file is a blob that a tar header describes.
type file struct {
	name     string
	size     int64
	headers  blob.HTTPHeaders
	metadata map[string]*string
}

// fileOf reads a header. It returns false for a folder that never was a blob.
func fileOf(header *tar.Header) (file, bool, error) {
	f := file{name: strings.TrimPrefix(header.Name, "./"), size: header.Size, metadata: map[string]*string{}}
	for record, field := range headerRecords(&f.headers) {
		if value, ok := header.PAXRecords[record]; ok {
			*field = &value
		}
	}
	for record, value := range header.PAXRecords {
		if name, ok := strings.CutPrefix(record, recordMetadata); ok {
			f.metadata[name] = &value
		}
	}
	switch header.Typeflag {
	case tar.TypeReg:
	case tar.TypeDir:
		if f.name, f.size = strings.TrimSuffix(f.name, "/"), 0; len(f.metadata) == 0 {
			return file{}, false, nil
		}
	default:
		return file{}, false, provider.Errorf(provider.CodeInvalid,
			"%q is neither a file nor a folder, so no blob can hold it", header.Name)
	}
	clean := fs.ValidPath(f.name) && f.name != "."
	// The record itself is relative to where the copy began, which may be above this folder.
	if record := header.PAXRecords[recordName]; record != "" {
		folders, escaped := path.Split(f.name)
		name, err := url.PathUnescape(escaped)
		f.name, clean = folders+name, clean && err == nil && strings.HasSuffix(record, folders+name)
	}
	if !clean || escapes(f.name) {
		return file{}, false, provider.Errorf(provider.CodeInvalid,
			"the name %q is not a clean path within the volume", f.name)
	}
	return f, true, nil
}
