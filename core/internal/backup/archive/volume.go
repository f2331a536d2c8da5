package archive

import (
	"archive/tar"
	"context"
	"io"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
)

// WriteVolume stores the tar stream of a claim's data, and reads it back.
func (f Folder) WriteVolume(ctx context.Context, namespace, claim string, data io.Reader) (v1alpha1.StoredFile, error) {
	// A claim's name may be too long for a file's once it has a suffix.
	file, err := f.write(ctx, "volumes/"+namespace+"/"+claim+"/data.tar.gz", func(to io.Writer) error {
		_, err := io.Copy(to, data)
		return err
	})
	if err != nil {
		return file, err
	}
	return file, f.VerifyVolume(ctx, file)
}

// VerifyVolume reads a volume's file to its end, and checks each entry.
func (f Folder) VerifyVolume(ctx context.Context, file v1alpha1.StoredFile) error {
	return f.read(ctx, file, func(plain io.Reader) error {
		return eachEntry(file.Name, plain, func(header *tar.Header, _ io.Reader) error {
			if header.Typeflag != tar.TypeReg && header.Typeflag != tar.TypeDir {
				return damagedf("%s: the entry %q is neither a plain file nor a folder", file.Name, header.Name)
			}
			return nil
		})
	})
}

// ReadVolume hands the tar stream of a claim's data to use.
func (f Folder) ReadVolume(ctx context.Context, file v1alpha1.StoredFile, use func(io.Reader) error) error {
	return f.read(ctx, file, use)
}

// Metered returns a reader that tells count of each read.
func Metered(from io.Reader, count func(bytes int64)) io.Reader { return meter{from, count} }

type meter struct {
	from  io.Reader
	count func(int64)
}

func (m meter) Read(p []byte) (int, error) {
	n, err := m.from.Read(p)
	m.count(int64(n))
	return n, err
}
