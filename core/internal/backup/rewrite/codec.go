package rewrite

import (
	"encoding/json"

	"github.com/tidwall/gjson"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// verbatim is a top-level field that no rule touches. Decoding and encoding it
// would be much of a restore's work.
type verbatim string

func (v verbatim) MarshalJSON() ([]byte, error) { return []byte(v), nil }

// decode reads valid JSON. Unless whole is set, all but the metadata stays verbatim.
func decode(text string, whole bool) (f Fields, err error) {
	f = Fields{}
	gjson.Parse(text).ForEach(func(key, value gjson.Result) bool {
		var field any = verbatim(value.Raw)
		if whole || key.Str == "metadata" {
			field = nil
			err = utiljson.Unmarshal([]byte(value.Raw), &field)
		}
		f[key.Str] = field
		return err == nil
	})
	return f, err
}

// Encode is json.Marshal, without its check of the verbatim fields.
func (f Fields) Encode() ([]byte, error) {
	decoded := Fields{}
	for key, value := range f {
		if _, ok := value.(verbatim); !ok {
			decoded[key] = value
		}
	}
	// There is always metadata, so a comma goes before each further field.
	data, err := json.Marshal(decoded)
	if err != nil {
		return nil, err
	}
	data = data[:len(data)-1]
	for key, value := range f {
		if raw, ok := value.(verbatim); ok {
			data = append(gjson.AppendJSONString(append(data, ','), key), ':')
			data = append(data, raw...)
		}
	}
	return append(data, '}'), nil
}
