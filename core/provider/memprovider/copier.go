package memprovider

import (
	"archive/tar"
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/orlop-storage/orlop/core/provider"
)

// withVolume is withAccount for a volume that must exist.
func (p *Provider) withVolume(
	ctx context.Context, backend provider.Backend, name string, work func(*volume) error,
) error {
	return p.withAccount(ctx, backend, func(a *account) error {
		v, exists := a.volumes[name]
		if !exists {
			return provider.Errorf(provider.CodeNotFound, "account %s has no volume %s", a.name, name)
		}
		return work(v)
	})
}

// CopyOut implements [provider.VolumeCopier].
func (p *Provider) CopyOut(
	ctx context.Context, req provider.CopyOutRequest,
) (resp provider.CopyOutResponse, err error) {
	err = p.withVolume(ctx, req.Backend, req.Volume, func(v *volume) error {
		var stream bytes.Buffer
		archive := tar.NewWriter(&stream)
		folder := strings.TrimPrefix(req.Path+"/", "/")
		for _, key := range slices.Sorted(maps.Keys(v.files)) {
			if name, inside := strings.CutPrefix(key, folder); inside {
				if err := writeFile(archive, name, v.files[key]); err != nil {
					return err
				}
				resp.Bytes += int64(len(v.files[key]))
			}
		}
		resp.Body = io.NopCloser(&stream)
		return archive.Close()
	})
	return resp, err
}

func writeFile(archive *tar.Writer, name string, data []byte) error {
	if err := archive.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(data))}); err != nil {
		return err
	}
	_, err := archive.Write(data)
	return err
}

// CopyBack implements [provider.VolumeCopier].
func (p *Provider) CopyBack(
	ctx context.Context, req provider.CopyBackRequest,
) (resp provider.CopyBackResponse, err error) {
	files, err := readFiles(tar.NewReader(req.Body))
	if err != nil {
		return resp, fmt.Errorf("read the files for volume %s: %w", req.Volume, err)
	}
	err = p.withVolume(ctx, req.Backend, req.Volume, func(v *volume) error {
		for name, data := range files {
			key := path.Join(req.Path, name)
			if _, exists := v.files[key]; exists && !req.Overwrite {
				resp.Skipped++
				continue
			}
			v.files[key] = data
			resp.Written++
		}
		return nil
	})
	return resp, err
}

func readFiles(archive *tar.Reader) (map[string][]byte, error) {
	files := map[string][]byte{}
	for {
		header, err := archive.Next()
		if err == io.EOF { //nolint:errorlint // An error that wraps io.EOF is a failure.
			return files, nil
		}
		if err != nil {
			return nil, err
		}
		if header.Typeflag != tar.TypeReg {
			continue
		}
		if err := checkKey(header.Name); err != nil {
			return nil, err
		}
		if files[header.Name], err = io.ReadAll(archive); err != nil {
			return nil, err
		}
	}
}
