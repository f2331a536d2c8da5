package supervisor

import (
	"bytes"
	"context"
	"encoding/json"
	"log/slog"
	"maps"
	"slices"
	"strings"
)

const (
	maxLogLine = 1 << 20
	maxExcerpt = 200
)

// logWriter turns one output stream of a plugin into records of the host's log.
// Lines in slog's JSON form keep their level and attributes.
type logWriter struct {
	log     *slog.Logger
	pending []byte
	// crashed is set by the first line of a Go crash report.
	crashed bool
	// causeLine is the first line of a crash report, or else the last error or plain line.
	causeLine string
}

func (w *logWriter) Write(data []byte) (int, error) {
	for piece := range bytes.Lines(data) {
		w.pending = append(w.pending, piece...)
		if bytes.HasSuffix(piece, []byte("\n")) || len(w.pending) > maxLogLine {
			w.flush()
		}
	}
	return len(data), nil
}

func (w *logWriter) flush() {
	line := strings.TrimSpace(string(w.pending))
	w.pending = nil
	if line != "" && !w.logRecord(line) {
		w.logText(line)
	}
}

func (w *logWriter) logText(line string) {
	if !w.crashed {
		w.causeLine = line
		w.crashed = strings.HasPrefix(line, "panic: ") || strings.HasPrefix(line, "fatal error: ")
	}
	if w.crashed {
		w.log.Error(line)
	} else {
		w.log.Info(line)
	}
}

func (w *logWriter) logRecord(line string) bool {
	var fields map[string]any
	decoder := json.NewDecoder(strings.NewReader(line))
	decoder.UseNumber()
	if decoder.Decode(&fields) != nil {
		return false
	}
	message, ok := fields[slog.MessageKey].(string)
	if !ok {
		return false
	}
	level := slog.LevelInfo
	if name, ok := fields[slog.LevelKey].(string); ok {
		_ = level.UnmarshalText([]byte(strings.Replace(strings.ToUpper(name), "WARNING", "WARN", 1)))
	}
	if level >= slog.LevelError {
		w.causeLine = message
	}
	var attrs []slog.Attr
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if !slices.Contains([]string{slog.TimeKey, slog.LevelKey, slog.MessageKey, "provider"}, key) {
			attrs = append(attrs, slog.Any(key, fields[key]))
		}
	}
	w.log.LogAttrs(context.Background(), level, message, attrs...)
	return true
}

// likelyCause returns the line that best explains why a process ended. It is fit
// for a status only if the process was never sent a credential.
func (w *logWriter) likelyCause() string { return excerpt(w.causeLine) }

func excerpt(text string) string {
	text = strings.TrimSpace(text)
	if len(text) > maxExcerpt {
		text = text[:maxExcerpt] + "..."
	}
	return strings.ToValidUTF8(text, "?")
}
