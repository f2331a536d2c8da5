package archive

import (
	"bufio"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"sync"

	"github.com/klauspost/compress/gzip"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backup/panics"
)

const bufferBytes = 256 << 10

var errUploadEnded = errors.New("the upload ended early")

// write streams what fill writes through gzip into the store, encrypted if that has a repository.
func (f Folder) write(ctx context.Context, name string, fill func(io.Writer) error) (v1alpha1.StoredFile, error) {
	name = f.storedName(uploadName(f.upload, name))
	key, err := f.keyFor(name)
	if err != nil {
		return v1alpha1.StoredFile{}, err
	}
	reader, writer := io.Pipe()
	uploaded := make(chan error, 1)
	go func() {
		err := panics.Catch(func() error { return f.put(ctx, name, reader) })
		reader.CloseWithError(errUploadEnded)
		uploaded <- err
	}()

	sum := sha256.New()
	stored := &countingWriter{to: io.MultiWriter(sum, writer)}
	var expanded int64
	// A panic here would leave the upload waiting for the rest.
	fillErr := panics.Catch(func() error {
		return key.encrypt(stored, func(plain io.Writer) (err error) {
			expanded, err = compress(plain, fill)
			return err
		})
	})
	writer.CloseWithError(fillErr)
	uploadErr := <-uploaded
	// Either side's failure fails the other. Report the one that came first.
	if uploadErr != nil && (fillErr == nil || errors.Is(fillErr, errUploadEnded)) {
		return v1alpha1.StoredFile{}, uploadErr
	}
	return v1alpha1.StoredFile{
		Name: name, Size: stored.count, ExpandedSize: expanded, SHA256: hex.EncodeToString(sum.Sum(nil)),
	}, fillErr
}

func compress(to io.Writer, fill func(io.Writer) error) (int64, error) {
	buffered := bufio.NewWriterSize(to, bufferBytes)
	zipper, err := gzip.NewWriterLevel(buffered, gzip.BestSpeed)
	if err != nil {
		return 0, err
	}
	plain := &countingWriter{to: zipper}
	if err := fill(plain); err != nil {
		return 0, err
	}
	if err := zipper.Close(); err != nil {
		return 0, err
	}
	return plain.count, buffered.Flush()
}

type countingWriter struct {
	to    io.Writer
	count int64
}

func (c *countingWriter) Write(p []byte) (int, error) {
	n, err := c.to.Write(p)
	c.count += int64(n)
	return n, err
}

// checkedReader returns an error in place of EOF, unless the file's size and checksum match the manifest.
type checkedReader struct {
	from  io.ReadCloser
	file  v1alpha1.StoredFile
	sum   hash.Hash
	count int64
	// err is the first failure, which says more than the error that gzip or tar then give.
	err error
}

func (f Folder) open(ctx context.Context, file v1alpha1.StoredFile) (*checkedReader, error) {
	body, err := f.get(ctx, file.Name)
	if Missing(err) {
		return nil, damagedf("%s is missing", file.Name)
	}
	return &checkedReader{from: body, file: file, sum: sha256.New()}, err
}

func (c *checkedReader) Read(p []byte) (int, error) {
	if c.err != nil {
		return 0, c.err
	}
	n, err := c.from.Read(p)
	c.sum.Write(p[:n])
	c.count += int64(n)
	ended := err == io.EOF // Only a bare EOF is an end.
	switch {
	case err != nil && !ended:
		c.err = fmt.Errorf("read %s: %w", c.file.Name, err)
	case c.count > c.file.Size:
		c.err = damagedf("%s is longer than the %d bytes in the manifest", c.file.Name, c.file.Size)
	case ended && c.count < c.file.Size:
		c.err = damagedf("%s is truncated: %d of %d bytes", c.file.Name, c.count, c.file.Size)
	case ended && hex.EncodeToString(c.sum.Sum(nil)) != c.file.SHA256:
		c.err = damagedf("%s was altered: its checksum differs from the manifest's", c.file.Name)
	default:
		return n, err
	}
	return n, c.err
}

// Download copies a file, decrypted and still gzipped, and fails unless it matches the manifest.
func (f Folder) Download(ctx context.Context, file v1alpha1.StoredFile, to io.Writer) error {
	return f.readZipped(ctx, file, func(zipped io.Reader) error {
		_, err := io.Copy(to, bufio.NewReaderSize(zipped, bufferBytes))
		return err
	})
}

// read hands a file's contents to use, and then checks the file to its end.
func (f Folder) read(ctx context.Context, file v1alpha1.StoredFile, use func(io.Reader) error) error {
	return f.readZipped(ctx, file, func(zipped io.Reader) error { return expand(zipped, file, use) })
}

func (f Folder) readZipped(ctx context.Context, file v1alpha1.StoredFile, use func(io.Reader) error) error {
	key, err := f.keyFor(file.Name)
	if err != nil {
		return err
	}
	stored, err := f.open(ctx, file)
	if err != nil {
		return err
	}
	defer stored.from.Close()
	zipped, err := key.decrypt(file.Name, stored)
	if err == nil {
		err = use(zipped)
	}
	if errors.Is(err, ErrDamaged) || err == nil {
		// A wrong size or checksum says more than what it did to age or gzip.
		_, _ = io.Copy(io.Discard, stored)
	}
	return cmp.Or(stored.err, err)
}

func expand(stored io.Reader, file v1alpha1.StoredFile, use func(io.Reader) error) error {
	unzipper, err := gzip.NewReader(bufio.NewReaderSize(stored, bufferBytes))
	if err != nil {
		return damagedf("%s: %v", file.Name, err)
	}
	ahead, stop := readAhead(unzipper)
	defer stop()
	plain := &boundedReader{from: ahead, file: file}
	if err := use(plain); err != nil {
		return cmp.Or(plain.err, err)
	}
	_, err = io.Copy(io.Discard, plain)
	return err
}

// readAhead reads on another core while the caller is busy with the last piece.
// Once stop has returned, nothing more is read from the source.
func readAhead(from io.Reader) (ahead io.Reader, stop func()) {
	reader, writer := io.Pipe()
	var reading sync.WaitGroup
	reading.Go(func() {
		writer.CloseWithError(panics.Catch(func() error {
			buffered := bufio.NewWriterSize(writer, bufferBytes)
			_, err := buffered.ReadFrom(from)
			return cmp.Or(err, buffered.Flush())
		}))
	})
	return bufio.NewReaderSize(reader, bufferBytes), func() {
		reader.Close()
		reading.Wait()
	}
}

// boundedReader stops a small file from expanding without end.
type boundedReader struct {
	from  io.Reader
	file  v1alpha1.StoredFile
	count int64
	err   error
}

func (b *boundedReader) Read(p []byte) (int, error) {
	if b.err != nil {
		return 0, b.err
	}
	n, err := b.from.Read(p)
	b.count += int64(n)
	switch {
	case b.count > b.file.ExpandedSize:
		b.err = damagedf("%s expands past the %d bytes in the manifest", b.file.Name, b.file.ExpandedSize)
	case errors.Is(err, panics.ErrPanic): // Our own bug is no sign that the file is damaged.
		b.err = err
	case err != nil && err != io.EOF: // Only a bare EOF is an end.
		b.err = damagedf("%s: %v", b.file.Name, err)
	default:
		return n, err
	}
	return n, b.err
}
