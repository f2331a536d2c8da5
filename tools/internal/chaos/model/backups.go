package model

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
)

// The promises that a backup can break.
var (
	ErrNotRestored  = errors.New("a backup does not restore to what was there")
	ErrNotEncrypted = errors.New("a store with a repository holds a file in the clear")
)

// Absent is the content of a file that does not exist.
const Absent = ""

// Files follows the contents of files, by path, and what each backup may hold of
// them. A backup takes time, so it may hold any state that a file had while it ran.
// Unlike [Model], it is for one goroutine.
type Files struct {
	now     map[string]string
	backups map[string]*window
}

// window has the contents that each file had during one backup.
type window struct {
	states map[string][]string
	ended  bool
}

// NewFiles returns a model that has no files.
func NewFiles() *Files { return &Files{now: map[string]string{}, backups: map[string]*window{}} }

// Set records that a file has been written or, with [Absent], deleted.
func (f *Files) Set(file, content string) {
	for _, w := range f.backups {
		if !w.ended {
			w.states[file] = append(w.statesOf(file), content)
		}
	}
	f.now[file] = content
}

// Began records that a backup is about to be ordered.
func (f *Files) Began(backup string) {
	w := &window{states: map[string][]string{}}
	for file, content := range f.now {
		w.states[file] = []string{content}
	}
	f.backups[backup] = w
}

// Ended records that a backup was seen to have ended.
func (f *Files) Ended(backup string) { f.backups[backup].ended = true }

func (w *window) statesOf(file string) []string {
	if states := w.states[file]; states != nil {
		return states
	}
	return []string{Absent}
}

// CheckRestored judges what a restore gave back of a folder. The paths in restored are relative to it.
func (f *Files) CheckRestored(backup, folder string, restored map[string]string) error {
	w, names := f.backups[backup], map[string]string{}
	for file := range w.states {
		if name, within := strings.CutPrefix(file, folder+"/"); within {
			names[name] = Absent
		}
	}
	maps.Copy(names, restored)
	var found []string
	for name, content := range names {
		if states := w.statesOf(folder + "/" + name); !slices.Contains(states, content) {
			found = append(found,
				fmt.Sprintf("%s gives %s/%s as %.30q, and it was %.30q", backup, folder, name, content, states))
		}
	}
	return failure(ErrNotRestored, found)
}

// CheckEncrypted judges the files of a store with a repository, by path. Only those that the docs name may be readable.
func CheckEncrypted(files map[string]string) error {
	var found []string
	for name, content := range files {
		readable := slices.Contains([]string{"recipient.txt", "owner.json", "orlop-backup.json"}, path.Base(name))
		if !readable && !strings.HasPrefix(content, "age-encryption.org/v1\n") {
			found = append(found, name)
		}
	}
	return failure(ErrNotEncrypted, found)
}
