package archive

import (
	"archive/tar"
	"context"
	"fmt"
	"io"
	gopath "path"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backup/panics"
	"github.com/orlop-storage/orlop/core/provider"
)

// Volume is the saved data of one claim: a CSI snapshot, or all or part of a file
// or of a restic snapshot. Several claims may have the same of these.
type Volume struct {
	Namespace string                   `json:"namespace"`
	Claim     string                   `json:"claim"`
	Snapshot  *v1alpha1.Snapshot       `json:"snapshot,omitempty"`
	File      *v1alpha1.StoredFile     `json:"file,omitempty"`
	Restic    *v1alpha1.ResticSnapshot `json:"restic,omitempty"`
	// Folder is the part of File or Restic that the claim leads to. Empty is all of it.
	Folder string                `json:"folder,omitempty"`
	Source *v1alpha1.ShareVolume `json:"source,omitempty"`
	// BackendID identifies the account that Source was on. Early backups lack it, and the two fields below.
	BackendID string `json:"backendID,omitempty"`
	// Share names the Share that granted the claim. The tarball has it and its Backend, unless they were excluded.
	Share  string `json:"share,omitempty"`
	Access Access `json:"access,omitempty"`
}

// InStore reports whether the store has the claim's files.
func (v Volume) InStore() bool { return v.File != nil || v.Restic != nil }

// Bytes is about how much there is to read of a volume that is [Volume.InStore].
func (v Volume) Bytes() int64 {
	if v.Restic != nil {
		return v.Restic.Bytes
	}
	return v.File.ExpandedSize
}

func (v Volume) fault() string {
	switch {
	case v.Restic != nil && (v.File != nil || v.Snapshot != nil):
		return "has its data in two places"
	case v.Restic != nil && (!validRepository(v.Restic.Repository) || !snapshotID.MatchString(v.Restic.ID)):
		return "names no valid repository and snapshot"
	case v.Restic == nil && ((v.File == nil) == (v.Snapshot == nil) || (v.File == nil) != (v.Source == nil)):
		return "needs either a snapshot, or a file and a source"
	}
	return ""
}

// Access is what a claim let its pods do.
type Access string

// The kinds of access.
const (
	ReadOnly  Access = "ReadOnly"
	ReadWrite Access = "ReadWrite"
)

// CleanPath returns a path within a volume without needless slashes and dots. The root is "".
func CleanPath(name string) string { return gopath.Clean("/" + name)[1:] }

// Within reports whether a path is outer or lies below it, and returns the rest. Both are clean.
func Within(outer, name string) (rest string, ok bool) {
	switch outer {
	case "":
		return name, true
	case name:
		return "", true
	}
	return strings.CutPrefix(name, outer+"/")
}

// WriteVolume stores the tar stream of a claim's data, and reads it back. It
// leaves out each entry that is unreadable or that a restore would refuse, and reports it to lost.
func (f Folder) WriteVolume(
	ctx context.Context, namespace, claim string, data io.Reader, lost func(name, why string),
) (v1alpha1.StoredFile, error) {
	// A claim's name may be too long for a file's once it has a suffix.
	name := "volumes/" + namespace + "/" + claim + "/data.tar.gz"
	file, err := f.write(ctx, name, func(to io.Writer) error {
		return copyEntries(to, data, func(header *tar.Header) bool {
			why := whyNotRestorable(header)
			if why != "" {
				lost(header.Name, why)
			}
			return why == ""
		})
	})
	if err != nil {
		return file, err
	}
	for try := int32(1); try < f.upload; try++ {
		// An earlier try's file that cannot be deleted now is deleted with the backup.
		earlier := provider.DeleteFileRequest{Backend: f.Backend, Key: f.key(uploadName(try, name))}
		_, _ = f.Files.DeleteFile(ctx, earlier)
	}
	return file, f.VerifyVolume(ctx, file)
}

// whyNotRestorable says why an entry of a volume could not be restored, or "".
func whyNotRestorable(header *tar.Header) string {
	switch {
	case header.PAXRecords[provider.UnreadableRecord] != "":
		return header.PAXRecords[provider.UnreadableRecord]
	case escapes(header.Name):
		return "its path leaves the volume"
	case header.Typeflag != tar.TypeReg && header.Typeflag != tar.TypeDir:
		return "it is neither a plain file nor a folder"
	}
	return ""
}

// copyEntries copies the entries that keep accepts, as it has edited them.
func copyEntries(to io.Writer, from io.Reader, keep func(*tar.Header) bool) error {
	in, out, buffer := tar.NewReader(from), tar.NewWriter(to), make([]byte, bufferBytes)
	for {
		header, err := in.Next()
		if err == io.EOF { // Only a bare EOF is an end.
			break
		} else if err != nil {
			return err
		}
		if !keep(header) {
			continue
		}
		header.Format = tar.FormatPAX // It can hold any name.
		if err := out.WriteHeader(header); err != nil {
			return err
		}
		if _, err := io.CopyBuffer(out, in, buffer); err != nil {
			return err
		}
	}
	// The source may fail after its last entry.
	if _, err := io.Copy(io.Discard, from); err != nil {
		return err
	}
	return out.Close()
}

// VerifyVolume reads a volume's file to its end, and checks each entry.
func (f Folder) VerifyVolume(ctx context.Context, file v1alpha1.StoredFile) error {
	return f.read(ctx, file, func(plain io.Reader) error {
		return eachEntry(file.Name, plain, func(header *tar.Header, _ io.Reader) error {
			if why := whyNotRestorable(header); why != "" {
				return damagedf("%s: the entry %q: %s", file.Name, header.Name, why)
			}
			return nil
		})
	})
}

// ReadOptions may be left zero.
type ReadOptions struct {
	// Paths, if any, are the only files and folders to read. They are relative to the claim's folder.
	Paths []string
	// Progress is told of each read from the file, and adds up to its ExpandedSize.
	Progress func(bytes int64)
}

// ReadVolume hands use a tar stream of what a copied claim led to, and nothing
// else, with names relative to the claim's folder. It returns the Paths that the claim did not have.
func (f Folder) ReadVolume(
	ctx context.Context, volume Volume, options ReadOptions, use func(io.Reader) error,
) (absent []string, err error) {
	if volume.File == nil {
		return nil, fmt.Errorf("the backup has no copy of the claim %s/%s", volume.Namespace, volume.Claim)
	}
	view := claimView{folder: volume.Folder, found: sets.New[string]()}
	for _, wanted := range options.Paths {
		view.paths = append(view.paths, CleanPath(wanted))
	}
	err = f.read(ctx, *volume.File, func(plain io.Reader) error {
		if options.Progress != nil {
			plain = Metered(plain, options.Progress)
		}
		if view.folder == "" && len(view.paths) == 0 {
			return use(plain)
		}
		return view.stream(plain, use)
	})
	if err != nil {
		return nil, err
	}
	for _, wanted := range options.Paths {
		if !view.found.Has(CleanPath(wanted)) {
			absent = append(absent, wanted)
		}
	}
	return absent, nil
}

// claimView is the part of a stored volume that one reader gets.
type claimView struct {
	folder string
	paths  []string
	found  sets.Set[string]
}

func (v claimView) stream(plain io.Reader, use func(io.Reader) error) error {
	reader, writer := io.Pipe()
	var copying sync.WaitGroup
	copying.Go(func() {
		writer.CloseWithError(panics.Catch(func() error { return copyEntries(writer, plain, v.keep) }))
	})
	defer copying.Wait()
	defer reader.Close()
	if err := use(reader); err != nil {
		return err
	}
	_, err := io.Copy(io.Discard, reader)
	return err
}

func (v claimView) keep(header *tar.Header) bool {
	name, inside := Within(v.folder, CleanPath(header.Name))
	if !inside || name == "" || escapes(header.Name) {
		return false
	}
	if header.Name = name; header.Typeflag == tar.TypeDir {
		header.Name += "/"
	}
	kept := len(v.paths) == 0
	for _, wanted := range v.paths {
		if _, below := Within(wanted, name); below {
			kept = true
			v.found.Insert(wanted)
		}
	}
	return kept
}

// DownloadVolume writes a gzipped tar of what a copied claim led to.
func (f Folder) DownloadVolume(ctx context.Context, volume Volume, to io.Writer) error {
	if volume.File != nil && volume.Folder == "" {
		return f.Download(ctx, *volume.File, to)
	}
	_, err := compress(to, func(plain io.Writer) error {
		_, err := f.ReadVolume(ctx, volume, ReadOptions{}, func(data io.Reader) error {
			_, err := io.Copy(plain, data)
			return err
		})
		return err
	})
	return err
}

// Metered returns a reader that tells count of each read.
func Metered(from io.Reader, count func(bytes int64)) io.Reader { return meter{from, count} }

type meter struct {
	from  io.Reader
	count func(int64)
}

func (m meter) Read(p []byte) (int, error) {
	n, err := m.from.Read(p)
	m.count(int64(n))
	return n, err
}
