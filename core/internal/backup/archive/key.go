package archive

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"strings"

	"filippo.io/age"

	"github.com/orlop-storage/orlop/core/textfile"
)

// Key is an age identity. A nil Key encrypts nothing. Printing one shows only its public half.
type Key struct{ identity *age.X25519Identity }

// ParseKey reads what age-keygen writes. Its error goes after the name of the text, and never quotes it.
func ParseKey(text string) (*Key, error) {
	decoded, err := textfile.Decode([]byte(text))
	if err != nil || len(bytes.TrimSpace(decoded)) == 0 {
		return nil, errors.New("is absent, empty or no text; fill it with the output of age-keygen")
	}
	var key *Key
	for line := range strings.Lines(string(decoded)) {
		if line = strings.TrimSpace(line); line == "" || strings.HasPrefix(line, "#") {
			continue
		}
		identity, err := age.ParseX25519Identity(line)
		switch {
		case err != nil:
			return nil, errors.New("has a line that is no age identity, of the form AGE-SECRET-KEY-1…")
		case key != nil:
			return nil, errors.New("has several identities; give one")
		}
		key = &Key{identity}
	}
	if key == nil {
		return nil, errors.New("has only comments; fill it with the output of age-keygen")
	}
	return key, nil
}

// String returns the recipient.
func (k *Key) String() string { return k.identity.Recipient().String() }

// Password returns restic's, which is the identity itself.
func (k *Key) Password() string { return k.identity.String() }

func (k *Key) encrypt(to io.Writer, fill func(io.Writer) error) error {
	if k == nil {
		return fill(to)
	}
	plain, err := age.Encrypt(to, k.identity.Recipient())
	if err != nil {
		return err
	}
	if err := fill(plain); err != nil {
		return err
	}
	return plain.Close()
}

func (k *Key) decrypt(file string, from io.Reader) (io.Reader, error) {
	if k == nil {
		return from, nil
	}
	plain, err := age.Decrypt(from, k.identity)
	if err != nil {
		return nil, damagedf("%s: %v", file, err)
	}
	return plain, nil
}

func (k *Key) encode(value any) ([]byte, error) {
	var data bytes.Buffer
	err := k.encrypt(&data, func(plain io.Writer) error {
		encoder := json.NewEncoder(plain)
		encoder.SetIndent("", "  ")
		return encoder.Encode(value)
	})
	return data.Bytes(), err
}

func (k *Key) decode(file string, data []byte, into any) error {
	plain, err := k.decrypt(file, bytes.NewReader(data))
	if err != nil {
		return err
	}
	if data, err = io.ReadAll(plain); err == nil {
		err = json.Unmarshal(data, into)
	}
	if err != nil {
		return damagedf("%s: %v", file, err)
	}
	return nil
}
