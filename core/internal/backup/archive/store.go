package archive

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backup/panics"
	"github.com/orlop-storage/orlop/core/internal/backup/report"
	"github.com/orlop-storage/orlop/core/provider"
)

const (
	root = "backups/"
	// ManifestFile is the manifest's name in a backup's folder.
	ManifestFile = "orlop-backup.json"
	// ownerFile is written first and deleted last. It keeps two Backups of one
	// name, in one cluster or two, out of each other's files.
	ownerFile    = "owner.json"
	maxJSONBytes = 64 << 20
	// parallelReads hides the latency of a remote store that has many backups.
	parallelReads = 8
)

var (
	// ErrNameTaken means that the folder belongs to another Backup.
	ErrNameTaken = errors.New("the store already has a backup of this name; choose another name")
	// ErrReadOnly means that the store may not be changed.
	ErrReadOnly = errors.New("the store is read-only")
)

// Store is where backups are kept.
type Store struct {
	Files    provider.ArchiveStore
	Backend  provider.Backend
	ReadOnly bool
	// Repository is nil unless the Backend has one.
	Repository *Repository
}

// Writable fails with [ErrReadOnly] if the store is.
func (s Store) Writable() error {
	if s.ReadOnly {
		return fmt.Errorf("%w: Backend %s has readOnly set", ErrReadOnly, s.Backend.Name)
	}
	return nil
}

// Sizes has the size of each file in a backup's folder.
type Sizes map[string]int64

// List returns the files of each backup that has a manifest.
func (s Store) List(ctx context.Context) (map[string]Sizes, error) {
	listed, err := s.Files.ListFiles(ctx, provider.ListFilesRequest{Backend: s.Backend, Prefix: root})
	if err != nil {
		return nil, fmt.Errorf("list the backups in Backend %s: %w", s.Backend.Name, err)
	}
	backups := map[string]Sizes{}
	for _, file := range listed.Files {
		name, rest, _ := strings.Cut(strings.TrimPrefix(file.Key, root), "/")
		if backups[name] == nil {
			backups[name] = Sizes{}
		}
		backups[name][rest] = file.Size
	}
	maps.DeleteFunc(backups, func(name string, files Sizes) bool {
		_, hasManifest := files[ManifestFile]
		return !hasManifest || len(name) > validation.LabelValueMaxLength ||
			len(validation.IsDNS1123Subdomain(name)) > 0
	})
	return backups, nil
}

// ManifestResult is what [Folder.Manifest] returned for one backup.
type ManifestResult struct {
	Folder   Folder
	Manifest *Manifest
	Err      error
}

// Manifests reads, several at a time, the manifest of each backup whose name has a prefix. They are
// sorted by name. It stops at the first error for which fatal is true, and returns that.
func (s Store) Manifests(ctx context.Context, prefix string, fatal func(error) bool) ([]ManifestResult, error) {
	listed, err := s.List(ctx)
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(listed, func(name string, _ Sizes) bool { return !strings.HasPrefix(name, prefix) })
	results := make([]ManifestResult, len(listed))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelReads)
	for i, name := range slices.Sorted(maps.Keys(listed)) {
		group.Go(panics.Guard(func() error {
			result := ManifestResult{Folder: s.Folder(name)}
			result.Manifest, result.Err = result.Folder.Manifest(ctx)
			if results[i] = result; result.Err != nil && !Missing(result.Err) && fatal(result.Err) {
				return fmt.Errorf("backup %s: %w", name, result.Err)
			}
			return nil
		}))
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	// A backup may have been deleted since the listing.
	return slices.DeleteFunc(results, func(result ManifestResult) bool { return Missing(result.Err) }), nil
}

// Folder is one backup's place in a store.
type Folder struct {
	Store
	Name string
	// upload and sizeHint are for the files that are written next.
	upload   int32
	sizeHint int64
}

// ForUpload returns the folder for one try, counted from 1, to write a file of about
// that size. Tries share no name, since one that was cut off may land after the next.
func (f Folder) ForUpload(try int32, sizeHint int64) Folder {
	f.upload, f.sizeHint = try, sizeHint
	return f
}

func uploadName(try int32, name string) string {
	if try <= 1 {
		return name
	}
	return fmt.Sprintf("upload-%d/%s", try, name)
}

// Folder returns the place of the backup of that name.
func (s Store) Folder(name string) Folder { return Folder{Store: s, Name: name} }

func (f Folder) key(file string) string { return root + f.Name + "/" + file }

type owner struct {
	UID string `json:"uid"`
}

// Owner returns the UID of the Backup that the folder belongs to, or "".
func (f Folder) Owner(ctx context.Context) (string, error) {
	// The manifest's uid counts too, for a folder that was copied without the owner file.
	for _, file := range []string{ownerFile, ManifestFile} {
		var found owner
		if err := f.readJSON(ctx, file, &found); !Missing(err) {
			return found.UID, err
		}
	}
	return "", nil
}

// Claim makes the folder a Backup's, or fails with [ErrNameTaken].
func (f Folder) Claim(ctx context.Context, uid string) error {
	current, err := f.Owner(ctx)
	switch {
	case errors.Is(err, ErrDamaged), err == nil && current != "" && current != uid:
		return ErrNameTaken
	case err != nil || current == uid:
		return err
	}
	return f.writeJSON(ctx, ownerFile, owner{UID: uid})
}

// Missing reports whether an error says that a file is not there.
func Missing(err error) bool { return provider.CodeOf(err) == provider.CodeNotFound }

// Offline reports whether an error says that one file cannot be read for now, as in an archive tier.
func Offline(err error) bool { return provider.CodeOf(err) == provider.CodeConflict }

// Manifest reads the manifest. [Missing] tells if there is none.
func (f Folder) Manifest(ctx context.Context) (*Manifest, error) {
	var stored storedManifest
	// A later format may give a field another type. Then the version is what to report.
	if err := f.readJSON(ctx, ManifestFile, &stored); err != nil && stored.FormatVersion <= FormatVersion {
		return nil, err
	}
	m := stored.merged()
	if err := cmp.Or(m.check(f.Name), f.decryptPrivateFields(&stored)); err != nil {
		return nil, err
	}
	return m, nil
}

// WriteManifest writes the manifest, which makes the folder a backup, and reads it back.
func (f Folder) WriteManifest(ctx context.Context, m *Manifest) error {
	if err := f.Claim(ctx, m.UID); err != nil {
		return err
	}
	m.FormatVersion, m.Name, m.Recipient = plainFormat, f.Name, f.Recipient()
	if f.Repository != nil {
		m.FormatVersion = FormatVersion
	}
	stored := m.stored()
	if err := f.encryptPrivateFields(&stored); err != nil {
		return err
	}
	if err := f.writeJSON(ctx, ManifestFile, stored); err != nil {
		return err
	}
	_, err := f.Manifest(ctx)
	return err
}

type results struct {
	Problems []v1alpha1.Problem `json:"problems"`
}

func resultsFile(uid string) string { return "results/" + uid + ".json" }

// AddResults stores problems of the Backup or Restore of that UID, beside those stored before.
func (f Folder) AddResults(ctx context.Context, uid string, problems []v1alpha1.Problem) error {
	earlier, err := f.Results(ctx, uid)
	if err != nil {
		return err
	}
	return f.writeJSON(ctx, f.storedName(resultsFile(uid)), results{Problems: report.Of(problems).With(earlier)})
}

// Results reads what AddResults stored, if anything.
func (f Folder) Results(ctx context.Context, uid string) ([]v1alpha1.Problem, error) {
	// The store may have got its repository since.
	for _, file := range slices.Compact([]string{f.storedName(resultsFile(uid)), resultsFile(uid)}) {
		var stored results
		if err := f.readJSON(ctx, file, &stored); !Missing(err) {
			return stored.Problems, err
		}
	}
	return nil, nil
}

// Delete removes the folder. The manifest goes first, so that no crash leaves a
// backup that looks whole and is not.
func (f Folder) Delete(ctx context.Context) error {
	if err := f.Writable(); err != nil {
		return err
	}
	listed, err := f.Files.ListFiles(ctx, provider.ListFilesRequest{Backend: f.Backend, Prefix: f.key("")})
	if err != nil {
		return fmt.Errorf("list %s: %w", f.key(""), err)
	}
	keys := []string{f.key(ManifestFile)}
	for _, file := range listed.Files {
		if file.Key != f.key(ManifestFile) && file.Key != f.key(ownerFile) {
			keys = append(keys, file.Key)
		}
	}
	for _, key := range append(keys, f.key(ownerFile)) {
		if _, err := f.Files.DeleteFile(ctx, provider.DeleteFileRequest{Backend: f.Backend, Key: key}); err != nil {
			return fmt.Errorf("delete %s: %w", key, err)
		}
	}
	return nil
}

func (f Folder) get(ctx context.Context, file string) (io.ReadCloser, error) {
	opened, err := f.Files.GetFile(ctx, provider.GetFileRequest{Backend: f.Backend, Key: f.key(file)})
	if err != nil {
		return nil, fmt.Errorf("read %s from Backend %s: %w", f.key(file), f.Backend.Name, err)
	}
	return opened.Body, nil
}

func (f Folder) put(ctx context.Context, file string, body io.Reader) error {
	if err := f.Writable(); err != nil {
		return err
	}
	request := provider.PutFileRequest{Backend: f.Backend, Key: f.key(file), Body: body, SizeHint: f.sizeHint}
	if _, err := f.Files.PutFile(ctx, request); err != nil {
		return fmt.Errorf("write %s to Backend %s: %w", f.key(file), f.Backend.Name, err)
	}
	return nil
}

func (f Folder) readJSON(ctx context.Context, file string, into any) error {
	body, err := f.get(ctx, file)
	if err != nil {
		return err
	}
	defer body.Close()
	data, err := io.ReadAll(io.LimitReader(body, maxJSONBytes))
	if err != nil {
		return fmt.Errorf("read %s: %w", f.key(file), err)
	}
	key, err := f.keyFor(file)
	if err != nil {
		return err
	}
	return key.decode(file, data, into)
}

func (f Folder) writeJSON(ctx context.Context, file string, value any) error {
	key, err := f.keyFor(file)
	if err != nil {
		return err
	}
	data, err := key.encode(value)
	if err != nil {
		return err
	}
	return f.put(ctx, file, bytes.NewReader(data))
}
