package provider

import (
	"context"
	"io"
)

// VolumeCopier backs up volumes that have no snapshots. Data travels as an
// uncompressed tar stream, whose names are relative to the request's Path.
type VolumeCopier interface {
	// CopyOut reads a volume's files. A file in a folder must be named folder/file, since Orlop
	// extracts a folder's files from a copy of the whole volume by that prefix.
	CopyOut(ctx context.Context, req CopyOutRequest) (CopyOutResponse, error)

	// CopyBack writes files into a volume that exists. It replaces a file only
	// if asked to, and never removes one. A copy that was cut short leaves no
	// file half written, and may be repeated.
	CopyBack(ctx context.Context, req CopyBackRequest) (CopyBackResponse, error)
}

// CopyOutRequest is the argument of [VolumeCopier.CopyOut].
type CopyOutRequest struct {
	Backend Backend
	// Volume and Path are those of a [PlanVolumeResponse].
	Volume string
	Path   string
	// MarkUnreadable says that the caller knows [UnreadableRecord]. Without it,
	// a file that cannot be copied fails the whole copy.
	MarkUnreadable bool
}

// UnreadableRecord is the PAX record of an empty entry that stands for a file
// which could not be copied. Its value says why.
const UnreadableRecord = "ORLOP.unreadable"

// CopyOutResponse is a volume's data.
type CopyOutResponse struct {
	// Bytes is the size of all files when the copy began, to show progress by.
	Bytes int64
	// Body is valid until the call's context ends. The caller closes it.
	Body io.ReadCloser
}

// CopyBackRequest is the argument of [VolumeCopier.CopyBack].
type CopyBackRequest struct {
	Backend Backend
	Volume  string
	Path    string
	Body    io.Reader
	// Overwrite replaces the files that are there already. A provider that
	// cannot do so fails with [CodeUnsupported], or counts them as Skipped.
	Overwrite bool
}

// CopyBackResponse counts files.
type CopyBackResponse struct {
	Written int
	// Skipped files were there already, and are unchanged. With Overwrite, Orlop treats any skipped
	// file as a failure, which is how it notices an older provider that ignores that field.
	Skipped int
}
