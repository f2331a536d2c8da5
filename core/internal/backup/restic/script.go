// Package restic builds restic's commands and parses what they print. It does not use Kubernetes.
package restic

import (
	_ "embed"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/orlop-storage/orlop/core/internal/backup/archive"
)

// MountPath is where a Job has its volume, and so where a snapshot has the files.
const MountPath = "/data"

const (
	journalPrefix = ".orlop-restore-"
	// A Job waits that long for a lock, unless its timeout ends it first.
	retryLock = "--retry-lock=30m"
)

//go:embed functions.sh
var functions string

// launcher starts the shell again without the password in its environment, and passes that on descriptor 4.
// A tenant who swaps a folder for a link to /proc during a backup could otherwise have restic save it.
const launcher = `exec 4<<END
$RESTIC_PASSWORD
END
unset RESTIC_PASSWORD
script=$1
shift
exec sh -c "$script" mover "$@"`

// Script is some steps for a shell. Its words are the shell's arguments, and never a part of its text.
type Script struct {
	steps [][]string
}

func (s Script) then(function string, words ...string) Script {
	return Script{append(slices.Clone(s.steps), append([]string{function}, words...))}
}

// Command returns the program and its arguments.
func (s Script) Command() []string {
	text, words := functions, []string(nil)
	for _, step := range s.steps {
		text += step[0]
		for _, word := range step[1:] {
			words = append(words, word)
			text += fmt.Sprintf(` "${%d}"`, len(words))
		}
		text += " || exit\n"
	}
	return append([]string{"sh", "-c", launcher, "mover", text}, words...)
}

// After returns the script with the steps first that a repository in that state needs.
func (s Script) After(state archive.RepositoryState) Script {
	var first Script
	switch {
	case !state.Exists:
		first = first.then("run", "init", "--json")
	case state.Locked:
		first = first.then("run", "unlock") // It leaves the locks of processes that may be alive.
	}
	return Script{slices.Concat(first.then("skip_process_ids").steps, s.steps)}
}

// Backup saves the volume in a snapshot with a tag. unstableInodes is for FUSE, which numbers them at each mount.
func Backup(tag string, unstableInodes bool) Script {
	// restic finds the parent by host and path, and each pod has another name.
	return Script{}.then("run", "backup", "--json", retryLock, "--host=orlop", "--tag="+tag,
		fmt.Sprint("--ignore-inode=", unstableInodes), "--exclude="+journalPrefix+strings.Repeat("?", 12), MountPath)
}

// Forget removes the snapshots with a tag, and frees what no other needs.
func Forget(tag string) Script {
	// forget --prune would not prune in a second try, which has nothing to forget.
	return Script{}.then("run", "forget", retryLock, "--tag="+tag, "--unsafe-allow-remove-all").
		then("run", "prune", retryLock)
}

// Probe finds whether the volume has any file. It uses no repository.
func Probe() Script { return Script{}.then("report_if_occupied") }

// Restore says what to bring back into the volume.
type Restore struct {
	Snapshot string
	// Folder is the part of the snapshot, and Paths, if any, are the only files and folders in that.
	Folder string
	Paths  []string
	// Overwrite replaces files.
	Overwrite bool
	// Journal is the last 12 characters of the journal's name, the same in each try of one restore.
	// It is empty for a new volume that is deleted if the restore fails.
	Journal string
	// Rewrite writes the files even if an earlier try has written them all.
	Rewrite bool
	// Cached says that the mount may upload files after the Job, so [Restore.ReadBack] has to follow.
	Cached bool
	// WithRoot also sets the owner and mode of the volume itself. It needs Overwrite, and no Folder.
	WithRoot bool
	// NoLock is for a store that is read-only.
	NoLock bool
}

// PathInSnapshot returns how restic lists one of the Paths.
func (r Restore) PathInSnapshot(name string) string {
	return path.Join(MountPath, r.Folder, archive.CleanPath(name))
}

// Script restores.
func (r Restore) Script() Script {
	if r.Overwrite {
		return r.overwrite()
	}
	s, journal := r.start(), journalPrefix+r.Journal
	if r.Cached && !r.Rewrite {
		s = s.then("end_if_written", journal)
	}
	s = s.then("begin_journal", append([]string{journal}, r.words()...)...).then("restore", r.words()...)
	if r.Cached {
		return s.then("mark_written")
	}
	return s.then("end_journal")
}

func (r Restore) overwrite() Script {
	s := r.start()
	if r.Journal != "" {
		s = s.then("begin_overwriting", journalPrefix+r.Journal)
	}
	switch s = s.then("restore", r.words()...); {
	case len(r.Paths) == 0:
		return s.then("remove_journals")
	case r.Journal != "":
		return s.then("end_journal")
	}
	return s
}

// ReadBack compares the bytes of the files that Script has written; see [Output.Differs].
// Unless with Overwrite, it removes the journal if they match.
func (r Restore) ReadBack() Script {
	if r.Overwrite {
		return r.start().then("compare", r.words()...)
	}
	r.Overwrite = true // Only then does restic read the files that exist.
	return Script{}.then("check_journal", append([]string{journalPrefix + r.Journal}, r.words()...)...)
}

func (r Restore) lock() string {
	if r.NoLock {
		return "--no-lock"
	}
	return retryLock
}

// start lists the paths, since restic passes over one that is absent, and fails for an absent folder.
func (r Restore) start() Script {
	words := []string{r.lock(), r.Snapshot}
	for _, name := range r.Paths {
		words = append(words, r.PathInSnapshot(name))
	}
	switch {
	case len(r.Paths) > 0:
	case r.Folder != "":
		words = append(words, r.PathInSnapshot(""))
	default:
		return Script{}
	}
	return Script{}.then("end_unless_listed", words...)
}

var patternEscaper = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`)

func (r Restore) words() []string {
	source, target, top := r.Snapshot+":"+r.PathInSnapshot(""), MountPath, "/"
	if r.WithRoot {
		source, target, top = r.Snapshot, "/", MountPath
	}
	overwrite := "never"
	if r.Overwrite {
		overwrite = "always"
	}
	// A Job may set no other attributes, and the new volume has SELinux labels of its own.
	words := []string{
		r.lock(), source, "--target=" + target, "--overwrite=" + overwrite,
		"--include-xattr=user.*", "--include-xattr=system.posix_acl_*",
	}
	for _, name := range r.Paths {
		words = append(words, "--include="+patternEscaper.Replace(path.Join(top, archive.CleanPath(name))))
	}
	return words
}
