package rest

import (
	"bytes"
	"encoding/json"
	"errors"
)

// Row is one object of an answer. Keys are case-sensitive.
type Row map[string]json.RawMessage

// Get returns a scalar, or "" if the row has none under key.
func (r Row) Get(key string) string {
	var text string
	var number json.Number
	if json.Unmarshal(r[key], &text) != nil && json.Unmarshal(r[key], &number) == nil {
		return number.String()
	}
	return text
}

// Rows returns the list under key. It is empty if there is no such key.
func (r Row) Rows(key string) ([]Row, error) {
	if raw, present := r[key]; present && string(raw) != `""` && string(raw) != "null" {
		return parseRows(raw)
	}
	return nil, nil
}

func looksLikeRows(body []byte) bool {
	body = bytes.TrimSpace(body)
	return len(body) > 0 && (body[0] == '[' || body[0] == '{')
}

// parseRows reads a list, or one object as a list of one.
func parseRows(body []byte) ([]Row, error) {
	var rows []Row
	if json.Unmarshal(body, &rows) == nil && rows != nil {
		return rows, nil
	}
	var row Row
	if json.Unmarshal(body, &row) == nil && row != nil {
		return []Row{row}, nil
	}
	return nil, errors.New("it is neither a JSON object nor a list of them")
}
