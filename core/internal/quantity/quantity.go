// Package quantity finds the Kubernetes quantities that must not be parsed.
//
// resource.Quantity works with every digit, so parsing 1e-999999999, or comparing
// 1e999999999 with anything, takes hours and cannot be interrupted. The pattern that
// CRDs have for a quantity allows both.
package quantity

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

const longest = 64

var longExponent = regexp.MustCompile(`[eE][-+]?[0-9]{3}`)

// ErrOutOfRange does not quote the value, which may be megabytes long.
var ErrOutOfRange = errors.New("the quantity is out of range: it may have 64 characters, and 2 digits in its exponent")

// Check returns [ErrOutOfRange] unless text is safe to parse and compute with.
func Check(text string) error {
	if len(text) > longest || longExponent.MatchString(text) {
		return ErrOutOfRange
	}
	return nil
}

// FieldError is [ErrOutOfRange] at a field.
type FieldError struct {
	// Field is a path such as spec.containers[0].resources.limits.cpu.
	Field string
}

func (e *FieldError) Error() string { return e.Field + ": " + ErrOutOfRange.Error() }
func (e *FieldError) Unwrap() error { return ErrOutOfRange }

// CheckJSON is [CheckObject] for JSON. Bad syntax is left for the caller's decoder.
func CheckJSON(data []byte, into any) error {
	if !mayBeOutOfRange(data) {
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var object map[string]any
	_ = decoder.Decode(&object)
	return CheckObject(object, into)
}

// mayBeOutOfRange reports whether any word of a JSON text looks like a quantity and fails
// [Check]. Few do, which saves decoding the text.
func mayBeOutOfRange(data []byte) bool {
	if bytes.Contains(data, []byte(`\u`)) {
		return true // An escape may stand for a digit.
	}
	isSeparator := func(r rune) bool {
		return (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && r != '.' && r != '+' && r != '-'
	}
	for word := range bytes.FieldsFuncSeq(data, isSeparator) {
		if first := word[0]; first > '9' && first != 'e' && first != 'E' {
			continue // It begins with a letter, as most do.
		}
		suffix := bytes.TrimLeft(word, "+-.0123456789")
		isExponent := len(suffix) > 0 && (suffix[0] == 'e' || suffix[0] == 'E') &&
			len(bytes.TrimLeft(suffix[1:], "+-0123456789")) == 0
		if (isExponent || len(word) > longest && len(suffix) <= len("Ki")) && Check(string(word)) != nil {
			return true
		}
	}
	return false
}

// CheckObject checks the values that would become quantities if object were decoded
// into a Go value of into's type. Elsewhere 1e234567 is text, such as a commit.
// The error is a [*FieldError].
func CheckObject(object map[string]any, into any) error {
	if path, found := findOutOfRange(object, reflect.TypeOf(into)); found {
		return &FieldError{Field: strings.TrimPrefix(path, ".")}
	}
	return nil
}

func findOutOfRange(value any, goType reflect.Type) (path string, found bool) {
	if goType = indirect(goType); goType == nil {
		return "", false
	}
	switch value := value.(type) {
	case string:
		return "", isQuantity(goType) && Check(value) != nil
	case json.Number:
		return findOutOfRange(value.String(), goType)
	case float64:
		return findOutOfRange(strconv.FormatFloat(value, 'g', -1, 64), goType)
	case []any:
		for i, item := range value {
			if path, found := findOutOfRange(item, memberType(goType, "")); found {
				return "[" + strconv.Itoa(i) + "]" + path, true
			}
		}
	case map[string]any:
		// In order, so that the same object gives the same message.
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if path, found := findOutOfRange(value[key], memberType(goType, key)); found {
				return "." + key + path, true
			}
		}
	}
	return "", false
}

// isQuantity goes by name, since the provider contract links no Kubernetes library.
func isQuantity(goType reflect.Type) bool {
	return goType.Name() == "Quantity" && goType.PkgPath() == "k8s.io/apimachinery/pkg/api/resource"
}

func indirect(goType reflect.Type) reflect.Type {
	for goType != nil && goType.Kind() == reflect.Pointer {
		goType = goType.Elem()
	}
	return goType
}

// memberType returns the type of a collection's values or of a struct's field, or nil.
func memberType(goType reflect.Type, key string) reflect.Type {
	switch goType.Kind() {
	case reflect.Map, reflect.Slice, reflect.Array:
		return goType.Elem()
	case reflect.Struct:
		return jsonFields(goType)[key]
	default:
		return nil
	}
}

var jsonFieldCache sync.Map

// jsonFields returns the types of a struct's fields, inlined ones too, by JSON key.
func jsonFields(structType reflect.Type) map[string]reflect.Type {
	if cached, ok := jsonFieldCache.Load(structType); ok {
		return cached.(map[string]reflect.Type)
	}
	fields, own := map[string]reflect.Type{}, map[string]reflect.Type{}
	for field := range structType.Fields() {
		key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch {
		case key != "":
			own[key] = field.Type
		case field.Anonymous && indirect(field.Type).Kind() == reflect.Struct && indirect(field.Type) != structType:
			maps.Copy(fields, jsonFields(indirect(field.Type)))
		default:
			own[field.Name] = field.Type
		}
	}
	maps.Copy(fields, own)
	jsonFieldCache.Store(structType, fields)
	return fields
}
