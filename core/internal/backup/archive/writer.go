package archive

import (
	"archive/tar"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/orlop-storage/orlop/core/internal/backup/kube"
)

const (
	versionEntry = "metadata/version"
	// layoutVersion is Velero's number for this layout.
	layoutVersion = "1.1.0\n"
	// MaxObjectBytes is the largest entry that is written or read. etcd's own
	// limit is 1.5 MiB by default.
	MaxObjectBytes = 16 << 20
	privateMode    = 0o600
)

// Writer adds objects to a backup's tarball.
type Writer struct {
	tar    *tar.Writer
	now    time.Time
	counts map[string]int64
	buffer []byte
	// added has a digest of each path of the current kind. Some aggregated APIs list a name twice.
	added sets.Set[[16]byte]
}

// ErrNotArchivable is in the chain of the error for an object that a restore would
// refuse. Nothing of it is written, and the Writer can go on.
var ErrNotArchivable = errors.New("it cannot be archived")

// WriteObjects streams a tarball into the store, reads it back, and notes it in the manifest.
func (f Folder) WriteObjects(ctx context.Context, m *Manifest, fill func(*Writer) error) error {
	w := &Writer{now: time.Now().Truncate(time.Second), counts: map[string]int64{}}
	file, err := f.write(ctx, f.Name+".tar.gz", func(to io.Writer) error {
		w.tar = tar.NewWriter(to)
		if err := w.file(versionEntry, []byte(layoutVersion)); err != nil {
			return err
		}
		if err := fill(w); err != nil {
			return err
		}
		return w.tar.Close()
	})
	if err != nil {
		return err
	}
	m.Objects, m.Resources = file, w.counts
	return f.Download(ctx, file, io.Discard)
}

// Add writes an object. A kind's objects come one after the other.
func (w *Writer) Add(o kube.Object) error {
	name := path(o.Key(), "")
	apiVersion, kind := o.Type()
	if w.counts[o.Resource.ID] == 0 {
		w.added = sets.New[[16]byte]()
	}
	sum := sha256.Sum256([]byte(name))
	digest := [16]byte(sum[:])
	// The items of a built-in kind's list do not say what they are.
	untyped := apiVersion == "" && kind == ""
	switch key, ok := parsePath(name); {
	case len(o.JSON) > MaxObjectBytes-1024:
		return fmt.Errorf("%w: it has %d bytes, and an entry has at most %d", ErrNotArchivable, len(o.JSON),
			MaxObjectBytes)
	case !ok || key != o.Key() || o.Resource.Namespaced && o.Namespace == "":
		return fmt.Errorf("%w: its namespace and name make no file's path", ErrNotArchivable)
	case !untyped && (apiVersion != o.Resource.APIVersion() || kind != o.Resource.Kind):
		return fmt.Errorf("%w: its API lists it as a %q of %q", ErrNotArchivable, kind, apiVersion)
	case w.added.Has(digest):
		return fmt.Errorf("%w: its API lists the name twice, and the first is saved", ErrNotArchivable)
	}
	w.added.Insert(digest)
	w.buffer = append(w.buffer[:0], '{')
	if untyped {
		w.buffer = fmt.Appendf(w.buffer, `"apiVersion":%q,"kind":%q,`, o.Resource.APIVersion(), o.Resource.Kind)
	}
	w.buffer = append(w.buffer, o.JSON[1:]...)
	if err := w.file(name, w.buffer); err != nil {
		return err
	}
	w.counts[o.Resource.ID]++
	// The layout has each object twice. A hard link unpacks to the same, at half the size.
	return w.tar.WriteHeader(&tar.Header{
		Typeflag: tar.TypeLink, Name: versionedPath(o), Linkname: name, Mode: privateMode, ModTime: w.now,
	})
}

func (w *Writer) file(name string, data []byte) error {
	header := &tar.Header{Typeflag: tar.TypeReg, Name: name, Size: int64(len(data)), Mode: privateMode, ModTime: w.now}
	if err := w.tar.WriteHeader(header); err != nil {
		return err
	}
	_, err := w.tar.Write(data)
	return err
}

func versionedPath(o kube.Object) string {
	return path(o.Key(), o.Resource.Version+"-preferredversion/")
}

func path(key kube.Key, versionFolder string) string {
	scope := "cluster/"
	if key.Namespace != "" {
		scope = "namespaces/" + key.Namespace + "/"
	}
	return "resources/" + key.Resource + "/" + versionFolder + scope + key.Name + ".json"
}

func parsePath(name string) (kube.Key, bool) {
	name, isJSON := strings.CutSuffix(name, ".json")
	parts := strings.Split(name, "/")
	for _, part := range parts {
		if part == "" || part == "." || part == ".." || strings.ContainsRune(part, 0) {
			return kube.Key{}, false
		}
	}
	switch {
	case !isJSON || parts[0] != "resources":
	case len(parts) == 4 && parts[2] == "cluster":
		return kube.Key{Resource: parts[1], Name: parts[3]}, true
	case len(parts) == 5 && parts[2] == "namespaces":
		return kube.Key{Resource: parts[1], Namespace: parts[3], Name: parts[4]}, true
	}
	return kube.Key{}, false
}
