package archive

import (
	"context"
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backup/panics"
	"github.com/orlop-storage/orlop/core/provider"
)

type panickingReader struct{}

func (panickingReader) Read([]byte) (int, error) { panic("read") }

type panickingStore struct{ provider.ArchiveStore }

func (panickingStore) PutFile(context.Context, provider.PutFileRequest) (provider.PutFileResponse, error) {
	panic("put")
}

func (panickingStore) GetFile(context.Context, provider.GetFileRequest) (provider.GetFileResponse, error) {
	panic("get")
}

func TestAPanicFailsTheStepAndIsNotTakenForDamage(t *testing.T) {
	sound := newFolder()
	writeBackup(t, sound, pod)
	broken := sound
	broken.Files = panickingStore{sound.Files}
	drain := func(data io.Reader) error {
		_, err := io.Copy(io.Discard, data)
		return err
	}
	for name, step := range map[string]func() error{
		"uploading": func() error {
			_, err := broken.WriteVolume(t.Context(), "shop", "files", tarOf(t, "a"), nil)
			return err
		},
		"filling an upload": func() error {
			_, err := sound.WriteVolume(t.Context(), "shop", "files", panickingReader{}, nil)
			return err
		},
		"reading ahead": func() error {
			ahead, stop := readAhead(panickingReader{})
			defer stop()
			return drain(&boundedReader{from: ahead, file: v1alpha1.StoredFile{ExpandedSize: 1}})
		},
		"picking a claim's files": func() error { return claimView{folder: "a"}.stream(panickingReader{}, drain) },
		"reading manifests": func() error {
			_, err := broken.Manifests(t.Context(), "", func(error) bool { return false })
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			err := step()
			require.ErrorIs(t, err, panics.ErrPanic)
			assert.NotErrorIs(t, err, ErrDamaged)
		})
	}
}
