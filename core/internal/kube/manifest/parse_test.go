package manifest

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

const (
	mark      = "\ufeff"
	cleanYAML = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: menu\ndata:\n  dish: |\n    crème\n    🍮\n"
	cleanJSON = `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "menu"}, ` +
		`"data": {"dish": "cr\u00e8me\n\ud83c\udf6e\n"}}`
)

func encoded(t *testing.T, e encoding.Encoding, text string) string {
	t.Helper()
	text, err := e.NewEncoder().String(text)
	require.NoError(t, err)
	return text
}

func documentsOf(t *testing.T, text string) []Document {
	t.Helper()
	contents, err := Parse("f", []byte(text))
	require.NoError(t, err)
	return contents.Documents
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	crlf := strings.ReplaceAll(cleanYAML, "\n", "\r\n")
	want := map[string]any{
		"apiVersion": "v1", "kind": "ConfigMap",
		"metadata": map[string]any{"name": "menu"}, "data": map[string]any{"dish": "crème\n🍮\n"},
	}
	for name, text := range map[string]string{
		"clean":           cleanYAML,
		"byte-order mark": mark + cleanYAML,
		"joined with cat": mark + "# one\n" + mark + "---\n" + cleanYAML,
		"CRLF":            crlf,
		"CR":              strings.ReplaceAll(cleanYAML, "\n", "\r"),
		"PowerShell":      encoded(t, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), crlf),
		"empty documents": "---\n# nothing\n---\n{}\n---\n" + cleanYAML + "...\n---\n",
		"JSON":            "\t" + cleanJSON,
		"JSON array":      "[" + cleanJSON + "]",
		"JSON stream":     "{}\n" + cleanJSON,
		"List": `{"apiVersion": "v1", "kind": "List", "metadata": {"resourceVersion": ""}, "items": [` +
			cleanJSON + `]}`,
		"typed list": `{apiVersion: v1, kind: ConfigMapList, ` +
			`items: [{metadata: {name: menu}, data: {dish: "crème\n🍮\n"}}]}`,
		"merge keys": "<<: [{apiVersion: v1, kind: Secret}]\n" + strings.TrimPrefix(cleanYAML, "apiVersion: v1\n"),
	} {
		t.Run(name, func(t *testing.T) {
			documents := documentsOf(t, text)
			require.Len(t, documents, 1)
			assert.Equal(t, want, documents[0].Object.Object)
		})
	}
}

func TestScalarsAreReadAsKubectlDoes(t *testing.T) {
	documents := documentsOf(t, cleanYAML+`values: [yes, "yes", off, 0755, 1.0, 1.5, 2024-01-02, ~, 9007199254740993]`)
	assert.Equal(t, []any{true, "yes", false, int64(493), int64(1), 1.5, "2024-01-02", nil, int64(9007199254740993)},
		documents[0].Object.Object["values"])

	documents = documentsOf(t, `{"values": ["yes", 1.0, 1.5, null, 9007199254740993], `+cleanJSON[1:])
	assert.Equal(t, []any{"yes", int64(1), 1.5, nil, int64(9007199254740993)}, documents[0].Object.Object["values"])
}

func TestJSONKeepsItsLines(t *testing.T) {
	documents := documentsOf(t, "\n"+cleanJSON+`
{"kind": "List", "items": [
  `+cleanJSON+`,

  {"apiVersion": "v1", "kind": "A", "metadata": {"name": "a"},
   "spec": {"a.b": [1,
     {"c": 2}]}}]}`)
	require.Len(t, documents, 3)
	assert.Equal(t, []string{"f:2", "f:4", "f:6"}, []string{
		documents[0].Position(), documents[1].Position(), documents[2].Position(),
	})
	assert.EqualError(t, documents[2].Errorf("spec.a.b[1].c", "bad"), "f:8: A a: bad")
	assert.EqualError(t, documents[2].Errorf("spec.absent", "bad"), "f:7: A a: bad")
}

func aliasBomb() string {
	var text strings.Builder
	text.WriteString("a0: &a0 [x, x, x, x, x, x, x, x, x]\n")
	for i := 1; i < 12; i++ {
		fmt.Fprintf(&text, "a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	return text.String()
}

func TestFaultsNameLineAndCause(t *testing.T) {
	for name, test := range map[string]struct{ text, want string }{
		"tab":            {"kind: A\nmetadata:\n\tname: x\n", "f:3: not valid YAML or JSON: indented with a tab"},
		"no-break space": {"apiVersion:\u00a0v1\nkind: A\n", "f:1: not valid YAML or JSON: a no-break space"},
		"fence":          {"```yaml\n" + cleanYAML + "```\n", "f:1: not valid YAML or JSON: a Markdown fence"},
		"misspelt List":  {"apiVersion: v1\nkind: list\nitems: []\n", `f:2: kind is "list", but`},
		"missing ---": {
			cleanYAML + cleanYAML, `f:9: key "apiVersion" is already set on line 1; is a --- missing`,
		},
		"Latin-1": {"kind: A\n# caf\xe9\n", "f:2: byte 0xE9 is not UTF-8"},
		"UTF-16 without mark": {
			encoded(t, unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), cleanYAML),
			"UTF-16 without a byte-order mark",
		},
		"UTF-32": {
			encoded(t, utf32.UTF32(utf32.LittleEndian, utf32.UseBOM), cleanYAML),
			"f:1: it has zero bytes, so it is UTF-32",
		},
		"JSON key twice":   {"{\n\"a\": {\"b\": 1, \"b\": 2}}", `f:2: key "a.b" is set twice`},
		"JSON number":      {"{\n\"a\": 1e999999999\n}", "f:2: the number is out of range"},
		"later JSON value": {cleanJSON + "\n" + cleanJSON + "\n{\n\"a\" 1}", "f:4: not valid JSON"},
		"closed deep JSON": {
			strings.Repeat("[", 200) + strings.Repeat("]", 200), "f:1: nested deeper than the limit of 100",
		},
		"many JSON values": {
			"[" + strings.Repeat("1,", MaxValues) + "1]", "f: more than the limit of 3 million values",
		},
		"many YAML values": {strings.Repeat("- 1\n", MaxValues+1), "f: more than the limit of 3 million values"},
		"many YAML maps": {
			"a: [" + strings.Repeat("'a':1,", MaxValues/3) + "]", "f: more than the limit of 3 million values",
		},
		"huge scalar": {
			cleanYAML + "  more: " + strings.Repeat("x", MaxObjectSize), "f:1: the object is larger than the 3 MiB",
		},
		"binary":         {"PK\x03\x04 archive", "f:1: control character 0x03"},
		"JSON comma":     {"{\n\"kind\": \"A\",\n\"a\": 1,,\n}", "f:3: not valid JSON"},
		"JSON cut short": {"{\n\"kind\": \"A\",\n\"a\": [", "f:3: not valid JSON: the file ends"},
		"no name":        {"apiVersion: v1\nkind: A\nmetadata: {}\n", "f:3: metadata.name is missing"},
		"no kind":        {"apiVersion: v1\nmetadata: {name: a}\n", "f:1: kind is missing"},
		"number as name": {
			"apiVersion: v1\nkind: A\nmetadata:\n  name: 42\n", "f:4: metadata.name must be a string",
		},
		"stray text": {cleanYAML + "---\nhello\n", "f:10: not a Kubernetes object"},
		"template":   {"kind: A\nname: {{ .Values.name }}\n", "f:2: a key must be plain text"},
		"star": {
			"kind: A\npassword: *hunter2\n", "f:2: not valid YAML: a value starts with * and names no anchor",
		},
		"infinity": {"kind: A\na: .inf\n", "f:2: .inf is not a number"},
		"deep YAML": {
			"a: " + strings.Repeat("[", 200) + strings.Repeat("]", 200), "f:1: nested deeper than the limit of 100",
		},
		"very deep YAML": {"a: " + strings.Repeat("[", 1<<20), "f:1: nested deeper than the limit of 100"},
		"deep JSON":      {strings.Repeat("[", 1<<20), "f:1: nested deeper than the limit of 100"},
		"alias cycle":    {"a: &a [*a]\n", "f:1: nested deeper"},
		"alias bomb":     {aliasBomb(), "f:6: YAML aliases expand past the limit"},
		"long aliases": {
			"a: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a, ", 100) + "]",
			"f:2: YAML aliases expand",
		},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := Parse("f", []byte(test.text))
			assert.ErrorContains(t, err, test.want)
		})
	}
}

func TestTooLargeAFileIsRefused(t *testing.T) {
	_, err := Files{Paths: []string{"-"}, Stdin: bytes.NewReader(make([]byte, MaxFileSize+5))}.Read()
	assert.EqualError(t, err, "<stdin>: larger than the limit of 64 MiB; split it into several files")
}

func TestFolderWithOtherFiles(t *testing.T) {
	folder := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(folder, "more"), 0o700))
	for name, text := range map[string]string{
		"a.YAML": cleanYAML, "b.json": cleanJSON, "more/c.yml": cleanYAML,
		"README.md": "# :\n\t", "._a.yaml": "\x00\x05", "a.yaml~": "{", "empty.yaml": "",
		"Chart.yaml":         "apiVersion: v2\nname: chart\n",
		"kustomization.yaml": "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n",
		"kustomization.yml":  "kind: Kustomization\n",
	} {
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600))
	}

	contents, err := Files{Paths: []string{folder}}.Read()
	require.NoError(t, err)
	assert.Len(t, contents.Documents, 2)
	assert.Len(t, contents.Notes, 3)

	contents, err = Files{Paths: []string{folder}, Recursive: true}.Read()
	require.NoError(t, err)
	assert.Len(t, contents.Documents, 3)

	_, err = Files{Paths: []string{filepath.Join(folder, "Chart.yaml"), filepath.Join(folder, "gone.yaml")}}.Read()
	require.ErrorContains(t, err, "Chart.yaml:1: not a Kubernetes object")
	require.ErrorContains(t, err, "gone.yaml: no such file")

	_, err = Files{Paths: []string{t.TempDir()}}.Read()
	assert.ErrorContains(t, err, "no Kubernetes objects found")
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{cleanYAML, cleanJSON, "a: &a {<<: *a}", "kind: List\nitems: [1]"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		contents, err := Parse("f", data)
		if err != nil {
			require.Regexp(t, `^f:\d+: `, err.Error())
		}
		for _, document := range contents.Documents {
			require.NotEmpty(t, document.Object.DeepCopy().GetName())
		}
	})
}
