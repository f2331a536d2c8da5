package model

import (
	"maps"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestABackupHoldsWhatWasThereWhileItRan(t *testing.T) {
	files := NewFiles()
	for _, name := range []string{"home/kept", "home/edited", "home/removed", "home/long-gone", "homes/other"} {
		files.Set(name, "first")
	}
	files.Set("home/kept", "second")
	files.Set("home/long-gone", Absent)
	files.Began("nightly")
	files.Set("home/edited", "second")
	files.Set("home/removed", Absent)
	files.Set("home/added", "first")
	files.Ended("nightly")
	files.Set("home/kept", "third")
	files.Set("home/late", "first")

	atStart := map[string]string{"kept": "second", "edited": "first", "removed": "first"}
	atEnd := map[string]string{"kept": "second", "edited": "second", "added": "first"}
	assert.NoError(t, files.CheckRestored("nightly", "home", atStart))
	assert.NoError(t, files.CheckRestored("nightly", "home", atEnd))

	for flaw, change := range map[string]func(map[string]string){
		"missing":             func(got map[string]string) { delete(got, "kept") },
		"missing while busy":  func(got map[string]string) { delete(got, "edited") },
		"too old":             func(got map[string]string) { got["kept"] = "first" },
		"too new":             func(got map[string]string) { got["kept"] = "third" },
		"cut short":           func(got map[string]string) { got["kept"] = "sec" },
		"deleted before":      func(got map[string]string) { got["long-gone"] = "first" },
		"written after":       func(got map[string]string) { got["late"] = "first" },
		"from another folder": func(got map[string]string) { got["other"] = "first" },
	} {
		restored := maps.Clone(atEnd)
		change(restored)
		assert.ErrorIs(t, files.CheckRestored("nightly", "home", restored), ErrNotRestored, flaw)
	}
}

func TestAFileInTheClearIsFound(t *testing.T) {
	files := map[string]string{
		"backups/a/orlop-backup.json": "{}", "backups/a/a.tar.gz.age": "age-encryption.org/v1\n-> X25519",
	}
	assert.NoError(t, CheckEncrypted(files))
	files["backups/a/upload-2/a.tar.gz.age"] = "\x1f\x8b"
	assert.ErrorIs(t, CheckEncrypted(files), ErrNotEncrypted)
}
