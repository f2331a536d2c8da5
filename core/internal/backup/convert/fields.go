package convert

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
)

// fields is a map in a document. Reading a field removes it, so what stays has no counterpart.
type fields struct {
	result   *Converted
	path     string
	values   map[string]any
	children []*fields
}

func newFields(result *Converted) *fields {
	return &fields{result: result, values: result.From.Object.DeepCopy().Object}
}

func (f *fields) pathOf(key string) string { return strings.Trim(f.path+"."+key, ".") }

func (f *fields) warnf(key, format string, args ...any) {
	f.result.warnf(f.pathOf(key), format, args...)
}

func (f *fields) failf(key, format string, args ...any) {
	f.result.Faults = append(f.result.Faults, f.result.errorf(f.pathOf(key), format, args...))
}

// take reads a field, or gives the zero value.
func take[T any](f *fields, key string) (value T) {
	raw, err := json.Marshal(f.values[key])
	if err == nil {
		decoder := json.NewDecoder(bytes.NewReader(raw))
		decoder.DisallowUnknownFields()
		err = decoder.Decode(&value)
	}
	if err != nil {
		f.failf(key, "%s", strings.TrimPrefix(err.Error(), "json: "))
	}
	delete(f.values, key)
	return value
}

// duration reads one of Go's, in whole seconds.
func (f *fields) duration(key string) v1alpha1.Duration {
	text := take[string](f, key)
	length, err := time.ParseDuration(text)
	if text != "" && (err != nil || length < 0) {
		f.failf(key, "%q is no duration, such as 90s or 720h", text)
	}
	if length <= 0 {
		return ""
	}
	text = max(time.Second, length.Round(time.Second)).String()
	return v1alpha1.Duration(strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(text))
}

func (f *fields) adopt(path string, values map[string]any) *fields {
	f.children = append(f.children, &fields{result: f.result, path: path, values: values})
	return f.children[len(f.children)-1]
}

func (f *fields) child(key string) *fields {
	return f.adopt(f.pathOf(key), take[map[string]any](f, key))
}

func (f *fields) list(key string) (items []*fields) {
	for i, values := range take[[]map[string]any](f, key) {
		items = append(items, f.adopt(fmt.Sprintf("%s[%d]", f.pathOf(key), i), values))
	}
	return items
}

// has reports whether a field says anything. Velero's own tools write out many that are empty.
func (f *fields) has(key string) bool {
	switch value := f.values[key].(type) {
	case map[string]any:
		return len(value) > 0
	case []any:
		return len(value) > 0
	default:
		return value != nil && value != "" && value != "0s"
	}
}

func (f *fields) ignore(keys ...string) {
	for _, key := range keys {
		delete(f.values, key)
	}
}

// drop warns of a field that has no counterpart, and says what follows from that.
func (f *fields) drop(key, consequence string) {
	if f.has(key) {
		f.warnf(key, "has no counterpart: %s", consequence)
	}
	f.ignore(key)
}

func (f *fields) warnOfRest() {
	for _, key := range slices.Sorted(maps.Keys(f.values)) {
		if f.has(key) {
			f.warnf(key, "has no counterpart")
		}
	}
	for _, child := range f.children {
		child.warnOfRest()
	}
}
