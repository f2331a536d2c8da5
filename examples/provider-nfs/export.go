package nfs

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path"
	"syscall"

	"github.com/orlop-storage/orlop/core/provider"
)

// marksDir lies beside the volumes, where no tenant's mount reaches. A person
// makes it, so its presence also proves that the export is really mounted.
const marksDir = ".orlop"

// mark says whose a volume is.
type mark struct {
	ShareUID string `json:"shareUID,omitempty"`
	Tenant   string `json:"tenant,omitempty"`
}

// export is a mounted export. No path or link can lead out of an os.Root.
type export struct {
	*os.Root
	id string
}

func openExport(backend provider.Backend) (export, error) {
	c, err := configOf(backend)
	if err != nil {
		return export{}, err
	}
	if _, err := os.Stat(path.Join(c.MountedAt, marksDir)); err != nil {
		return export{}, provider.Errorf(provider.CodeUnavailable,
			"%v; mount %s:%s at %s, and make the directory %s in it once", err, c.Server, c.Export,
			c.MountedAt, marksDir)
	}
	root, err := os.OpenRoot(c.MountedAt)
	if err != nil {
		return export{}, classify(c.MountedAt, err)
	}
	return export{Root: root, id: c.Server + ":" + c.Export}, nil
}

// ensure marks a volume before it makes it. After a crash in between, the next call therefore finishes
// the job, and never finds its own directory without a mark.
func (e export) ensure(volume provider.Volume) (created bool, err error) {
	info, owner, err := e.inspect(volume.Name)
	if err != nil {
		return false, err
	}
	if owner == nil {
		wanted := mark{ShareUID: volume.ShareUID, Tenant: volume.Tenant}
		switch {
		case info == nil:
		case volume.Tenant == "":
			return false, nil
		case volume.Adopt:
			wanted.ShareUID = "" // Orlop did not make it, so it will never delete it.
		default:
			return false, provider.Errorf(provider.CodeConflict,
				"directory %s exists and has no mark; set the Share's adopt to use it", volume.Name)
		}
		if owner, err = e.writeMark(volume.Name, wanted); err != nil {
			return false, err
		}
	}
	if owner.Tenant != volume.Tenant {
		return false, provider.Errorf(provider.CodeConflict, "directory %s is marked for another tenant", volume.Name)
	}
	if info != nil {
		return false, nil
	}
	return e.makeDirectory(volume.Name)
}

// inspect returns a volume's directory and its mark, each nil if it is absent.
func (e export) inspect(name string) (fs.FileInfo, *mark, error) {
	if !directoryName.MatchString(name) {
		return nil, nil, provider.Errorf(provider.CodeInvalid, "%q cannot be a volume's directory", name)
	}
	info, err := e.Lstat(name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, err
	}
	if err == nil && !info.IsDir() {
		return nil, nil, provider.Errorf(provider.CodeConflict, "%s exists, and is not a directory", name)
	}
	owner, err := e.readMark(name)
	return info, owner, err
}

func (e export) readMark(name string) (*mark, error) {
	data, err := e.ReadFile(path.Join(marksDir, name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var owner mark
	if err := json.Unmarshal(data, &owner); err != nil {
		return nil, provider.Errorf(provider.CodeConflict, "the mark %s/%s is damaged: %v", marksDir, name, err)
	}
	return &owner, nil
}

// writeMark writes a mark unless there is one, and returns the mark that is there afterwards. Linking
// is atomic on NFS, and replaces nothing.
func (e export) writeMark(name string, wanted mark) (*mark, error) {
	data, err := json.Marshal(wanted)
	if err != nil {
		return nil, err
	}
	temp := tempName()
	defer func() { _ = e.Remove(temp) }()
	if err := e.WriteFile(temp, data, 0o644); err != nil {
		return nil, err
	}
	if err := e.Link(temp, path.Join(marksDir, name)); !errors.Is(err, fs.ErrExist) {
		return &wanted, err
	}
	owner, err := e.readMark(name)
	if owner == nil && err == nil {
		err = provider.Errorf(provider.CodeInUse, "directory %s is being deleted", name)
	}
	return owner, err
}

// makeDirectory lets any user write, since pods run as any. The directory gets
// its name last, so that a crash leaves none with the wrong mode.
func (e export) makeDirectory(name string) (created bool, err error) {
	temp := tempName()
	if err := e.Mkdir(temp, 0o700); err != nil {
		return false, err
	}
	defer func() { _ = e.Remove(temp) }()
	if err := e.Chmod(temp, 0o777); err != nil {
		return false, err
	}
	err = e.Rename(temp, name)
	if errors.Is(err, fs.ErrExist) {
		return false, nil
	}
	if err == nil {
		slog.Info("made a volume", "export", e.id, "directory", name)
	}
	return err == nil, err
}

func tempName() string { return path.Join(marksDir, "."+rand.Text()) }

// remove takes the mark away last, so that it can be repeated after a crash.
func (e export) remove(volume provider.Volume) error {
	info, owner, err := e.inspect(volume.Name)
	switch {
	case err != nil:
		return err
	case owner != nil && owner.ShareUID != "" && owner.ShareUID == volume.ShareUID:
		slog.Info("removing a volume", "export", e.id, "directory", volume.Name)
		if err := e.RemoveAll(volume.Name); err != nil {
			return err
		}
		return e.RemoveAll(path.Join(marksDir, volume.Name))
	case info == nil:
		return nil
	default:
		return provider.Errorf(provider.CodeConflict,
			"directory %s was not made for this Share, so it stays", volume.Name)
	}
}

// classify gives a file system's error a code, and a text that is the same each time: a temporary
// file's name would differ.
func classify(name string, err error) *provider.Error {
	if coded, ok := errors.AsType[*provider.Error](err); ok {
		return coded
	}
	code := provider.CodeUnavailable
	if errors.Is(err, fs.ErrPermission) {
		code = provider.CodeDenied
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		err = errno
	}
	return provider.Errorf(code, "%s: %v", name, err)
}
