package legacy

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/orlop-storage/orlop/core/textfile"
)

const (
	home = `{"name": "home", "classification": "unclassified", "secretRef": "keys/ops", "capacity": 3, "owner": "AAW"}`
	view = `{"name": "view", "readOnly": true, "capacity": 3, "colour": [1]}`
	maps = `{"bucketName": "maps", "pvName": "maps-iunc", "subfolder": null, ` +
		`"readers": ["ann", "bob"], "writers": ["bob"], "spn": "geo"}`
)

// savedAs returns a file as editors and hands leave it.
func savedAs(t *testing.T, clean string) map[string]string {
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	require.NoError(t, err)
	return map[string]string{
		"clean":           clean,
		"byte-order mark": "\ufeff" + clean,
		"UTF-16":          wide,
		"CRLF":            strings.ReplaceAll(strings.ReplaceAll(clean, ", ", ",\n"), "\n", "\r\n") + "\r\n",
		"letter case": strings.NewReplacer(`"name"`, `"NAME"`, "secretRef", "secretref", "pvName",
			"PVName", "readers", "Readers").Replace(clean),
		"spaces": strings.NewReplacer(`"home"`, `" home "`, `"ann"`, `"ann "`, `"maps-iunc"`,
			`" maps-iunc"`, `"spn"`, `"spn "`).Replace(clean),
	}
}

func TestInstancesHoweverSaved(t *testing.T) {
	files := savedAs(t, home+"\n"+view+"\n")
	files["array"], files["one line"], files["joined"] = "["+home+",\n"+view+"]", home+view,
		"\ufeff"+home+"\n\ufeff"+view
	for name, text := range files {
		file := Instances([]byte(text))
		require.Empty(t, file.Faults, name)
		for i := range file.Entries {
			file.Entries[i].At = Position{}
		}
		assert.Equal(t, []Instance{
			{Name: "home", Classification: "unclassified", SecretRef: "keys/ops", Capacity: "3", Owner: "AAW"},
			{Name: "view", ReadOnly: true, Capacity: "3"},
		}, file.Entries, name)
	}
}

func TestBucketsHoweverSaved(t *testing.T) {
	for name, text := range savedAs(t, "[\n  "+maps+", null\n]\n") {
		assert.Equal(t, File[Bucket]{Entries: []Bucket{{
			At: Position{Line: 2, Column: 3}, BucketName: "maps", PVName: "maps-iunc", SPN: "geo",
			Readers: []string{"ann", "bob"}, Writers: []string{"bob"},
		}}}, Buckets([]byte(text)), name)
	}
	for _, empty := range []string{"", " \n", "[]", "null", "\ufeff[ ]\r\n"} {
		assert.Zero(t, Buckets([]byte(empty)))
	}
}

func TestFaultsSayWhere(t *testing.T) {
	for text, want := range map[string]string{
		"[\n  {\"spn\": \"a\"},\n]": "line 3, column 1: remove the comma before this ']'",
		"\ufeff[{\"spn\": \"é\",, }]": "line 1, column 14: invalid character ',' looking for beginning of " +
			"object key string",
		"[\r\n{}\r\n{}]":        "line 3, column 1: invalid character '{' after array element",
		"[{“spn”: 1}]":          "line 1, column 3: invalid character '“' (U+201C); type plain quotes and spaces",
		"[{\"spn\": \"a\"}\n\n": "line 1, column 14: the text ends too early; a bracket or a quote is not closed",
		"[\r{}\r{}]":            "line 3, column 1: invalid character '{' after array element",
		"[\x00]\x00": "line 1, column 1: it has zero bytes, so it is UTF-32, " +
			"UTF-16 without a byte-order mark, or not text; save it as UTF-8",
		"[]\n[]": "line 2, column 1: text follows the end of the list",
		" {}":    "line 1, column 2: the file is an object, but must be a list of entries",
		"[7]":    "line 1, column 2: the entry is a number, but must be an object",
		"[{\"spn\": \"é\",\n \"Readers\": \"x\"}]": "line 2, column 13: Readers is a string, " +
			"but must be a list of names",
		"[{\"writers\": [\"a\", 42]}]": "line 1, column 20: a name in writers is a number, " +
			"but must be a string",
	} {
		file := Buckets([]byte(text))
		require.Len(t, file.Faults, 1, text)
		assert.EqualError(t, file.Faults[0], want)
	}
	for text, want := range map[string]string{
		"{}\n  {},\n{}": "line 2, column 5: remove this comma; " +
			"entries have commas between them only inside [ ]",
		"{}\n{\"readOnly\": \"no\"}": "line 2, column 14: readOnly is a string, but must be true or false",
		`{"capacity": [1]}`:          "line 1, column 14: capacity is a list, but must be a number of terabytes",
	} {
		file := Instances([]byte(text))
		require.Len(t, file.Faults, 1, text)
		assert.EqualError(t, file.Faults[0], want)
	}
}

func TestAWrongTypeCostsOneEntry(t *testing.T) {
	file := Buckets([]byte(`[{"readers": "x"}, ` + maps + `]`))
	assert.Len(t, file.Faults, 1)
	assert.Len(t, file.Entries, 1)
}

func TestCapacity(t *testing.T) {
	for typed, want := range map[string]string{
		"10": "10T", "10Ti": "10T", "10T": "10T", " 10 TB": "10T", "10.0": "10T", "1000": "1P", "1.5": "1500G",
		"500Gi": "500Gi",
	} {
		got, ok := Capacity(typed)
		require.True(t, ok, typed)
		assert.Equal(t, want, got.String())
	}
	for _, typed := range []string{"", "0", "-1", "ten", "1e999999999", "999999P", "10m"} {
		_, ok := Capacity(typed)
		assert.False(t, ok, typed)
	}
}

func requireWithin(t *testing.T, data []byte, faults []Fault) {
	t.Helper()
	text, _ := textfile.Decode(data)
	lines := strings.Split(string(text), "\n")
	for _, fault := range faults {
		require.LessOrEqual(t, fault.At.Line, len(lines))
		require.Positive(t, fault.At.Column)
		require.LessOrEqual(t, fault.At.Column, len(lines[fault.At.Line-1])+1)
	}
}

func FuzzInstances(f *testing.F) {
	for _, seed := range []string{
		"", home + view, "[" + home + "]", home + ",", `{"capacity": "10Ti"}`, "\xff\xfe{\x00",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		file := Instances(data)
		requireWithin(t, data, file.Faults)
		for _, entry := range file.Entries {
			if size, ok := Capacity(entry.Capacity); ok {
				require.Positive(t, size.Sign())
			}
		}
	})
}

// FuzzBuckets guards the rule that matters most: unreadable is never empty.
func FuzzBuckets(f *testing.F) {
	for _, seed := range []string{
		"", "null", "[" + maps + "]", "[" + maps + ",]", `[{"readers": "x"}]`, "\ufeff[]", "[]]",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		file := Buckets(data)
		requireWithin(t, data, file.Faults)
		decoded, err := textfile.Decode(data)
		text := strings.Trim(string(decoded), " \t\n\ufeff")
		if err != nil || text != "" && !json.Valid([]byte(text)) {
			require.NotEmpty(t, file.Faults)
			require.Empty(t, file.Entries)
		}
	})
}
