package archive

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/provider"
)

const (
	encryptedSuffix = ".age"
	// recipientFile, at the top of a store, has the public half of its key.
	recipientFile  = "recipient.txt"
	recipientBytes = 1024
)

// ErrWrongKey is in the chain of the error for a key that is not the one which is needed.
var ErrWrongKey = errors.New("wrong key")

// Repository is what a store needs for encrypted backups.
type Repository struct {
	// Key is from Secret. It is nil only with an Err.
	Key    *Key
	Secret provider.SecretRef
	Restic provider.LocateRepositoriesResponse
	// Err says why no backup can be written, and no Job can run.
	Err error
}

// Recipient returns the public half of the store's key, or "".
func (s Store) Recipient() string {
	if s.Repository == nil || s.Repository.Key == nil {
		return ""
	}
	return s.Repository.Key.String()
}

// RepositoryReady fails unless the store has a repository that restic can use.
func (s Store) RepositoryReady() error {
	switch {
	case s.Repository == nil:
		return fmt.Errorf("%w: Backend %s has no repository; give it one, with the backup's key", ErrWrongKey,
			s.Backend.Name)
	case s.Repository.Err != nil:
		return status.Waitingf(v1alpha1.ReasonBackendNotReady, "Backend %s is not ready: %v",
			s.Backend.Name, s.Repository.Err)
	}
	return nil
}

// Opens fails unless the store's key, or its lack of one, will do to read a backup.
func (s Store) Opens(m *Manifest) error {
	switch have := s.Recipient(); {
	case m.Recipient == "" || m.Recipient == have:
		return nil
	case have == "":
		return fmt.Errorf("backup %s is encrypted for %s: %w", m.Name, m.Recipient, s.RepositoryReady())
	default:
		return fmt.Errorf("%w: backup %s is encrypted for %s, and Secret %s has the identity of %s",
			ErrWrongKey, m.Name, m.Recipient, s.Repository.Secret, have)
	}
}

// CheckKey fails unless the store's key is the one that it was first written with.
func (s Store) CheckKey(ctx context.Context) error {
	_, err := s.checkRecordedKey(ctx)
	return err
}

func (s Store) checkRecordedKey(ctx context.Context) (bool, error) {
	if err := s.RepositoryReady(); err != nil {
		return false, err
	}
	first, err := s.FirstRecipient(ctx)
	if Missing(err) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	if first != s.Recipient() {
		return true, fmt.Errorf("%w: the store is encrypted for %.70q, and Secret %s has the identity of %s; "+
			"put the old key back, or give the new one a store of its own",
			ErrWrongKey, first, s.Repository.Secret, s.Recipient())
	}
	return true, nil
}

// FirstRecipient returns the public half of the key that the store was first written with.
// [Missing] tells if it has never had one.
func (s Store) FirstRecipient(ctx context.Context) (string, error) {
	opened, err := s.Files.GetFile(ctx, provider.GetFileRequest{Backend: s.Backend, Key: recipientFile})
	var text []byte
	if err == nil {
		defer opened.Body.Close()
		text, err = io.ReadAll(io.LimitReader(opened.Body, recipientBytes))
	}
	if err != nil {
		return "", fmt.Errorf("read %s from Backend %s: %w", recipientFile, s.Backend.Name, err)
	}
	return string(bytes.TrimSpace(text)), nil
}

// AdoptKey is [Store.CheckKey] before a backup. It records the key of a store that has none yet.
func (s Store) AdoptKey(ctx context.Context) error {
	if s.Repository == nil {
		return nil
	}
	if known, err := s.checkRecordedKey(ctx); known || err != nil {
		return err
	}
	put := provider.PutFileRequest{
		Backend: s.Backend, Key: recipientFile, Body: strings.NewReader(s.Recipient() + "\n"),
	}
	if _, err := s.Files.PutFile(ctx, put); err != nil {
		return fmt.Errorf("write %s to Backend %s: %w", recipientFile, s.Backend.Name, err)
	}
	return nil
}

// storedName returns the name under which to write a file that others may not read.
func (s Store) storedName(name string) string {
	if s.Repository != nil {
		return name + encryptedSuffix
	}
	return name
}

// keyFor returns the key of a file, or nil if its name says that it is not encrypted.
func (s Store) keyFor(name string) (*Key, error) {
	switch {
	case !strings.HasSuffix(name, encryptedSuffix):
		return nil, nil // A nil Key is the one that encrypts nothing.
	case s.Recipient() == "":
		return nil, s.RepositoryReady()
	}
	return s.Repository.Key, nil
}

// privateFields is what a manifest must not show: a hook's command may hold a password,
// and a problem may quote a hook's output, an object or a file's name.
type privateFields struct {
	Hook     v1alpha1.BackupHooks `json:"hook,omitzero"`
	Problems []v1alpha1.Problem   `json:"problems,omitempty"`
}

func (s Store) encryptPrivateFields(m *storedManifest) error {
	key, err := s.keyFor(s.storedName(ManifestFile))
	if key == nil {
		return err
	}
	m.Private, err = key.encode(privateFields{m.Spec.Hook, m.Problems})
	m.Spec.Hook, m.Problems = v1alpha1.BackupHooks{}, slices.Clone(m.Problems)
	for i := range m.Problems {
		m.Problems[i].Message = "the message is encrypted"
	}
	return err
}

// decryptPrivateFields leaves the manifest as it is without the key, so that its backup can be listed.
func (s Store) decryptPrivateFields(m *storedManifest) error {
	if m.Private == nil || m.Recipient == "" || m.Recipient != s.Recipient() {
		return nil
	}
	var hidden privateFields
	err := s.Repository.Key.decode(ManifestFile, m.Private, &hidden)
	m.Spec.Hook, m.Problems = hidden.Hook, hidden.Problems
	return err
}
