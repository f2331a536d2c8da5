package restic

import (
	"bufio"
	"encoding/json"
	"io"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
)

// The exit statuses that say more than that it failed.
const (
	// ExitIncomplete is that of a backup which made a snapshot, and could not read some files.
	ExitIncomplete    = 3
	ExitNoRepository  = 10
	ExitWrongPassword = 12
	// ExitRefused is the script's own, for a fault that another try would not cure.
	ExitRefused = 20
)

const (
	keptErrors  = 1000
	longestLine = 4 << 20
)

// Output is what a script has printed so far.
type Output struct {
	TotalBytes, BytesDone int64
	// counted is the sum of the last status line's counters, and busyLines the number of the script's own reports.
	counted, busyLines int64
	// Summary is nil until a backup or a restore has ended.
	Summary *Summary
	// Errors are the first of ErrorCount.
	Errors     []FileError
	ErrorCount int
	// Occupied is the answer to [Probe].
	Occupied bool
	// Resumed says that a restore went on after one that was cut off. Differs is the answer to [Restore.ReadBack].
	Resumed, Differs bool
	// Listed has those of the paths asked for that the snapshot has.
	Listed sets.Set[string]
	// LastError is the last line that was no JSON, or the message with which restic ended.
	LastError string
}

// Activity is a number that changes whenever the script gets further.
func (o Output) Activity() int64 { return o.counted + o.busyLines }

// Summary ends a backup or a restore.
type Summary struct {
	SnapshotID    string `json:"snapshot_id"`
	Files         int64  `json:"total_files_processed"`
	Bytes         int64  `json:"total_bytes_processed"`
	BytesAdded    int64  `json:"data_added_packed"`
	BytesRestored int64  `json:"bytes_restored"`
}

// FileError is about one file, whose Name is relative to the volume.
type FileError struct{ Name, Message string }

type message struct {
	Summary
	Type         string `json:"message_type"`
	Message      string `json:"message"`
	TotalBytes   int64  `json:"total_bytes"`
	TotalFiles   int64  `json:"total_files"`
	BytesDone    int64  `json:"bytes_done"`
	BytesSkipped int64  `json:"bytes_skipped"`
	FilesDone    int64  `json:"files_done"`
	FilesWritten int64  `json:"files_restored"`
	Path         string `json:"path"`
	Item         string `json:"item"`
	During       string `json:"during"`
	Error        struct {
		Message string `json:"message"`
	} `json:"error"`
}

// Read reads a log, and calls seen, if set, after each line. Listed keeps only the paths in wanted.
func Read(log io.Reader, wanted sets.Set[string], seen func(Output)) (Output, error) {
	o := Output{Listed: sets.New[string]()}
	lines := bufio.NewScanner(log)
	for lines.Buffer(nil, longestLine); lines.Scan(); {
		if o.add(lines.Bytes(), wanted); seen != nil {
			seen(o)
		}
	}
	return o, lines.Err()
}

func (o *Output) add(line []byte, wanted sets.Set[string]) {
	var m message
	if json.Unmarshal(line, &m) != nil {
		if text := strings.TrimSpace(string(line)); text != "" {
			o.LastError = text
		}
		return
	}
	switch m.Type {
	case "status":
		o.TotalBytes, o.BytesDone = m.TotalBytes, m.BytesDone+m.BytesRestored+m.BytesSkipped
		o.counted = o.BytesDone + m.TotalFiles + m.FilesDone + m.FilesWritten
	case "busy":
		o.busyLines++
	case "summary":
		o.Summary = &m.Summary
	case "error":
		// The scan is only for the totals. A file that is lost is named again.
		if m.During == "scan" {
			break
		}
		if o.ErrorCount++; len(o.Errors) < keptErrors {
			name := m.Item
			if m.During == "archival" {
				name = strings.TrimPrefix(name, MountPath)
			}
			o.Errors = append(o.Errors, FileError{strings.TrimPrefix(name, "/"), m.Error.Message})
		}
	case "exit_error":
		o.LastError = strings.Join(strings.Fields(m.Message), " ")
	case "node":
		if wanted.Has(m.Path) {
			o.Listed.Insert(m.Path)
		}
	case "occupied":
		o.Occupied = true
	case "resumed":
		o.Resumed = true
	case "differs":
		o.Differs = true
	}
}
