package store

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"gocloud.dev/blob"
	"gocloud.dev/blob/fileblob"

	"github.com/orlop-storage/orlop/core/provider"
)

// folder is a store on disk, at an absolute path. It adds to fileblob what
// backups need: private files, fsync, and an error where a folder is unreadable.
type folder string

const (
	folderMode = 0o700
	fileMode   = 0o600
	// abandonedAfter is how long a temporary file may rest before its writer counts as dead.
	abandonedAfter = 24 * time.Hour
)

// temporary matches the names that fileblob gives to files until they are whole.
var temporary = regexp.MustCompile(`\.[0-9a-f]{16}\.tmp$`)

// pruning keeps a new, empty folder from being removed before its first file exists.
var pruning sync.RWMutex

func openFolder(location *url.URL, cfg config) (Store, error) {
	switch {
	case location.Host != "" && location.Host != "localhost", !path.IsAbs(location.Path):
		return nil, provider.Invalidf(urlField, "needs an absolute path, and so three slashes: file:///var/backups")
	case location.RawQuery != "":
		return nil, provider.Invalidf(urlField, "takes no parameters with file://; write a ? in a name as %%3F")
	case path.Clean(location.Path) == "/":
		return nil, provider.Invalidf(urlField, "must name a folder below the root")
	case cfg.WebIdentity || cfg.CABundle != "":
		return nil, provider.Invalidf("config", "webIdentity and caBundle are for s3:// only")
	}
	return folder(path.Clean(location.Path)), nil
}

func (f folder) ID() string { return "file://" + string(f) }

func (f folder) Check(context.Context) error {
	if err := os.MkdirAll(string(f), folderMode); err != nil {
		return f.explain(err)
	}
	if _, err := os.ReadDir(string(f)); err != nil {
		return f.explain(err)
	}
	return nil
}

// open fails if the folder has gone, so that a lost mount does not look empty.
func (f folder) open() (*blob.Bucket, error) {
	// The folder may be a symbolic link, which a walk would not enter.
	dir, err := filepath.EvalSymlinks(string(f))
	if err != nil {
		return nil, f.explain(err)
	}
	// A rename is atomic only within one file system, hence NoTempDir.
	bucket, err := fileblob.OpenBucket(dir,
		&fileblob.Options{DirFileMode: folderMode, NoTempDir: true, Metadata: fileblob.MetadataDontWrite})
	if err != nil {
		return nil, f.explain(err)
	}
	return bucket, nil
}

func (f folder) Put(ctx context.Context, key string, body io.Reader, _ int64) error {
	if temporary.MatchString(key) || strings.HasSuffix(key, ".attrs") {
		return provider.Invalidf("key", "%q has an ending that the store keeps for itself", key)
	}
	if err := os.MkdirAll(string(f), folderMode); err != nil {
		return f.explain(err)
	}
	bucket, err := f.open()
	if err != nil {
		return err
	}
	defer bucket.Close()

	pruning.RLock()
	created := sync.OnceFunc(pruning.RUnlock)
	defer created()
	defer beginWriting(f.path(key))()
	var file *os.File
	opts := blob.WriterOptions{BeforeWrite: func(as func(any) bool) error {
		created()
		as(&file)
		return file.Chmod(fileMode)
	}}
	if err := put(ctx, bucket, key, body, opts, func() error { return file.Sync() }, f.explain); err != nil {
		return err
	}
	// The new name, and each new folder's, must survive a loss of power too.
	for dir := key; dir != "."; {
		dir = path.Dir(dir)
		if err := syncDir(f.path(dir)); err != nil && !absent(err) {
			return f.explain(err)
		}
	}
	return nil
}

func syncDir(name string) error {
	dir, err := os.Open(name)
	if err != nil {
		return err
	}
	defer dir.Close()
	// Some network and FUSE file systems cannot sync a folder.
	if err := dir.Sync(); !errors.Is(err, syscall.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil
}

func (f folder) Get(ctx context.Context, key string) (io.ReadCloser, error) {
	bucket, err := f.open()
	if err != nil {
		return nil, err
	}
	defer bucket.Close()
	return get(ctx, bucket, key, func(err error) error {
		if absent(err) {
			return provider.Errorf(provider.CodeNotFound, "%s has no file %q", f.ID(), key)
		}
		return f.explain(err)
	})
}

func (f folder) List(ctx context.Context, prefix string) ([]provider.File, error) {
	bucket, err := f.open()
	if err != nil {
		return nil, err
	}
	defer bucket.Close()
	entries, err := f.inspect(prefix)
	if err != nil {
		return nil, f.explain(err)
	}
	// Each page is a walk of its own, so ask for one that holds them all.
	files, err := list(ctx, bucket, prefix, 2*entries+1, f.explain)
	return slices.DeleteFunc(files, func(file provider.File) bool { return temporary.MatchString(file.Key) }), err
}

// inspect counts the entries of the folders that may hold keys with the prefix. It
// fails if one is unreadable, which fileblob takes for empty. It also removes
// what killed writers have left.
func (f folder) inspect(prefix string) (entries int, err error) {
	err = fs.WalkDir(os.DirFS(string(f)), path.Dir(prefix+"x"), func(key string, entry fs.DirEntry, err error) error {
		entries++
		switch {
		case absent(err):
			return nil
		case err != nil:
			return err
		case entry.IsDir() && key != "." && !strings.HasPrefix(key+"/", prefix):
			return fs.SkipDir
		case entry.Name() == "lost+found":
			return fs.SkipDir // Only root can read it, at the top of most volumes.
		case temporary.MatchString(key):
			if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > abandonedAfter {
				_ = os.Remove(f.path(key)) // The store may be read-only.
			}
		}
		return nil
	})
	return entries, err
}

func (f folder) Delete(ctx context.Context, key string) error {
	if err := ctx.Err(); err != nil {
		return err // fileblob does not look.
	}
	bucket, err := f.open()
	if err != nil {
		return err
	}
	defer bucket.Close()
	if info, err := os.Lstat(f.path(key)); err == nil && info.IsDir() {
		return nil // There is no file of this name.
	}
	if err := bucket.Delete(ctx, key); err != nil && !absent(err) {
		return f.explain(err)
	}
	pruning.Lock()
	defer pruning.Unlock()
	if err := f.sweep(path.Dir(key)); err != nil {
		return f.explain(err)
	}
	// Take away the folders that are now empty.
	for dir := path.Dir(key); dir != "." && syscall.Rmdir(f.path(dir)) == nil; {
		dir = path.Dir(dir)
	}
	return nil
}

func (f folder) path(key string) string { return filepath.Join(string(f), key) }

func absent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

func (f folder) explain(err error) error {
	switch cause := rootCause(err); {
	case errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.EROFS):
		return provider.Errorf(provider.CodeDenied, "%s: %v; mount a volume there that user %d may use",
			f.ID(), cause, os.Getuid())
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return full(provider.Errorf(provider.CodeUnavailable,
			"%s is full: %v; delete old backups or enlarge the volume", f.ID(), cause))
	case errors.Is(err, syscall.ENAMETOOLONG):
		return provider.Errorf(provider.CodeInvalid, "%s: %v", f.ID(), cause)
	default:
		return provider.Errorf(provider.CodeUnavailable,
			"%s: %v; check that it is a folder, and that its volume is mounted", f.ID(), cause)
	}
}
