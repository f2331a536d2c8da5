package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"

	strictjson "sigs.k8s.io/json"
)

// errNotJSON marks bad syntax, which may still be good YAML.
var errNotJSON = errors.New("not valid JSON")

// decodeJSON returns the values of a JSON stream.
func decodeJSON(text []byte) ([]root, error) {
	if estimateJSONValues(text) > MaxValues {
		return nil, errTooManyValues
	}
	line, counted := 1, 0
	lineAt := func(offset int) int {
		line, counted = line+bytes.Count(text[counted:offset], []byte("\n")), offset
		return line
	}
	var roots []root
	for decoder := json.NewDecoder(bytes.NewReader(text)); len(roots) <= MaxValues; {
		var raw json.RawMessage
		err := decoder.Decode(&raw)
		if errors.Is(err, io.EOF) {
			return roots, nil
		}
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return nil, errorAt(lineAt(max(counted, int(syntax.Offset)-1)), "%w: %w", errNotJSON, err)
		}
		if err != nil {
			return nil, errorAt(lineAt(len(bytes.TrimRight(text, " \t\n"))),
				"%w: the file ends in the middle of a value", errNotJSON)
		}
		at := jsonPlace{text: string(raw), start: lineAt(int(decoder.InputOffset()) - len(raw))}
		value, err := decodeJSONValue(raw, at)
		if err != nil {
			return nil, err
		}
		roots = append(roots, root{value: value, at: at})
	}
	return nil, errTooManyValues
}

func decodeJSONValue(raw []byte, at place) (any, error) {
	var value any
	repeated, err := strictjson.UnmarshalStrict(raw, &value, strictjson.DisallowDuplicateFields)
	if overflow, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		line := at.line() + bytes.Count(raw[:max(0, min(int(overflow.Offset)-2, len(raw)))], []byte("\n"))
		return nil, errorAt(line, "the number is out of range; if it is text, put it in quotes")
	}
	if err != nil {
		return nil, errorAt(at.line(), "%w", err)
	}
	if key, ok := errors.AsType[strictjson.FieldError](errors.Join(repeated...)); ok {
		return nil, errorAt(lineOf(at, key.FieldPath()), "key %.253q is set twice", key.FieldPath())
	}
	if value, err = withWholeNumbers(value, 0); err != nil {
		return nil, errorAt(at.line(), "%w", err)
	}
	return value, nil
}

// withWholeNumbers applies [jsonNumber] throughout value, down to [MaxDepth].
func withWholeNumbers(value any, depth int) (_ any, err error) {
	if depth > MaxDepth {
		return nil, errTooDeep
	}
	switch value := value.(type) {
	case float64:
		return jsonNumber(value), nil
	case []any:
		for i, item := range value {
			if value[i], err = withWholeNumbers(item, depth+1); err != nil {
				return nil, err
			}
		}
	case map[string]any:
		for key, field := range value {
			if value[key], err = withWholeNumbers(field, depth+1); err != nil {
				return nil, err
			}
		}
	}
	return value, nil
}
