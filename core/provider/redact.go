package provider

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"net/url"
	"strconv"
	"strings"
)

// encodings returns the forms in which a secret turns up in a dump of a request.
func encodings(secret string) []string {
	quoted, digits := strconv.Quote(secret), hex.EncodeToString([]byte(secret))
	escaped, _ := json.Marshal(secret) // Encoding a string cannot fail.
	forms := []string{
		secret, url.QueryEscape(secret), url.PathEscape(secret), url.UserPassword("", secret).String()[1:],
		quoted[1 : len(quoted)-1], string(escaped[1 : len(escaped)-1]), digits, strings.ToUpper(digits),
	}
	for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.URLEncoding} {
		forms = append(forms, encoding.EncodeToString([]byte(secret)))
		// Inside longer data, as in HTTP's Basic scheme, the secret may start at any of three
		// offsets. The characters at each end then hold some of its neighbours' bits.
		for offset := range 3 {
			encoded := encoding.EncodeToString([]byte(strings.Repeat(" ", offset) + secret))
			forms = append(forms, encoded[(offset*8+5)/6:(offset+len(secret))*8/6])
		}
	}
	return forms
}
