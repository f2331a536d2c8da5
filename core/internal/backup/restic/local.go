package restic

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backup/archive"
)

const maxErrorBytes = 1000

// ErrNotInstalled says that this machine lacks restic.
var ErrNotInstalled = errors.New("the backup's volumes are in repositories; install restic 0.17.1 or later here")

// inherited are the only variables that restic gets from this process. Others could give it another login.
var inherited = []string{
	"PATH", "TMPDIR", "TEMP", "SYSTEMROOT", "SSL_CERT_DIR", "SSL_CERT_FILE",
	"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy",
}

// Check has this machine's restic read all of a snapshot's repository.
func Check(ctx context.Context, store archive.Store, snapshot v1alpha1.ResticSnapshot) error {
	return runHere(ctx, store, snapshot, io.Discard, "check", "--read-data", "--quiet")
}

// Dump has this machine's restic write a folder of a snapshot as a gzipped tar.
func Dump(
	ctx context.Context, store archive.Store, snapshot v1alpha1.ResticSnapshot, folder string, to io.Writer,
) error {
	zipper, err := gzip.NewWriterLevel(to, gzip.BestSpeed)
	if err != nil {
		return err
	}
	source := snapshot.ID + ":" + path.Join(MountPath, folder)
	if err := runHere(ctx, store, snapshot, zipper, "dump", "--quiet", "--archive=tar", source, "/"); err != nil {
		return err
	}
	return zipper.Close()
}

func runHere(
	ctx context.Context, store archive.Store, snapshot v1alpha1.ResticSnapshot, to io.Writer, args ...string,
) error {
	if err := cmp.Or(store.RepositoryReady(), store.CheckSnapshot(ctx, snapshot)); err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "orlop-restic-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	// A lock of a machine that is switched off would stop the night's backup.
	args = slices.Concat(args, options(store.Repository), []string{"--no-lock", "--cache-dir=" + scratch})
	if bundle := store.Repository.Restic.CABundle; bundle != "" {
		file := filepath.Join(scratch, "ca.pem")
		if err := os.WriteFile(file, []byte(bundle), 0o600); err != nil {
			return err
		}
		args = append(args, "--cacert="+file)
	}
	var said bytes.Buffer
	cmd := exec.CommandContext(ctx, "restic", args...)
	cmd.Stdout, cmd.Stderr = to, &said
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return !slices.Contains(inherited, name)
	})
	for name, value := range Environment(store.Repository, snapshot.Repository) {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	switch err := cmd.Run(); {
	case errors.Is(err, exec.ErrNotFound):
		return ErrNotInstalled
	case err != nil:
		lastError := Redact(store.Repository, strings.Join(strings.Fields(said.String()), " "))
		return fmt.Errorf("restic %s, in %s: %w: %.*s", args[0], snapshot.Repository, err, maxErrorBytes, lastError)
	}
	return nil
}
