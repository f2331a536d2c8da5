package supervisor

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

func TestPinFilesAsPeopleSaveThem(t *testing.T) {
	sum := strings.Repeat("ab", 32)
	utf16 := func(order unicode.Endianness) string {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(sum + "  orlop-provider-a\r\n")
		require.NoError(t, err)
		return text
	}
	for form, text := range map[string]string{
		"plain":            sum + "  orlop-provider-a\n",
		"no final newline": sum + " orlop-provider-a",
		"binary mode":      sum + " *orlop-provider-a\n",
		"BOM and CRLF":     "\ufeff" + sum + "  orlop-provider-a\r\n\r\n",
		"CR":               "# pins\r" + sum + "  orlop-provider-a\r",
		"UTF-16 LE":        utf16(unicode.LittleEndian),
		"UTF-16 BE":        utf16(unicode.BigEndian),
		"upper case":       strings.ToUpper(sum) + "  orlop-provider-a\n",
		"path":             sum + "  ./my plugins/orlop-provider-a\n",
		"Windows path":     `\` + sum + ` *C:\\bin\\orlop-provider-a`,
		"comments":         "# Reviewed\n\n  " + sum + "\torlop-provider-a  # v1.2 \n",
		"no-break space":   sum + "\u00a0 orlop-provider-a\n",
		"digest":           "sha256:" + sum + "  orlop-provider-a\n",
		"BSD":              "SHA256 (bin/orlop-provider-a) = " + sum + "\n",
		"openssl":          "SHA2-256(orlop-provider-a)= " + sum + "\n",
	} {
		found, err := parsePins([]byte(text))
		assert.NoError(t, err, form)
		assert.Equal(t, pins{"orlop-provider-a": {sum}}, found, form)
	}
}

func TestAFileMayHaveSeveralPins(t *testing.T) {
	first, second := strings.Repeat("1", 64), strings.Repeat("2", 64)

	found, err := parsePins([]byte(first + "  amd64/a\n" + second + "  arm64/a\n"))

	require.NoError(t, err)
	assert.Equal(t, pins{"a": {first, second}}, found)
}

func TestABadPinNamesItsLine(t *testing.T) {
	for _, line := range []string{
		strings.Repeat("a", 64),
		strings.Repeat("a", 63) + "  a",
		strings.Repeat("a", 128) + "  a",
		strings.Repeat("g", 64) + "  a",
		"a  " + strings.Repeat("a", 64),
	} {
		_, err := parsePins([]byte("# pins\r\n" + line))
		assert.ErrorContains(t, err, "line 2 is not a SHA-256 sum", line)
	}
}
