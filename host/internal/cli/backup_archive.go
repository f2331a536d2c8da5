package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/orlop-storage/orlop/core/backup"
)

// onArchive makes cmd run use on the stored backup that its argument names.
func onArchive(
	cmd *cobra.Command, use func(ctx context.Context, name string, archive *backup.Archive) error,
) *cobra.Command {
	flags := addBackupFlags(cmd, true)
	backend := cmd.Flags().String("backend", "", "`name` of the store (default: the one that has the backup)")
	cmd.Args = cobra.ExactArgs(1)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return flags.with(cmd, true, func(ctx context.Context, client *backup.Client) error {
			archive, err := client.Open(ctx, args[0], *backend)
			if err != nil {
				return err
			}
			return use(ctx, args[0], archive)
		})
	}
	return cmd
}

func newBackupVerifyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify NAME",
		Short: "Read a backup whole, and check it as a restore would",
		Long: "Read a backup whole, and check it as a restore would. This machine must reach the store.\n" +
			"Repositories are read whole, with this machine's restic. CSI snapshots are not checked.",
	}
	return onArchive(cmd, func(ctx context.Context, name string, archive *backup.Archive) error {
		if err := archive.Verify(ctx); err != nil {
			return err
		}
		_, err := fmt.Fprintf(cmd.OutOrStdout(), "Backup %s in %s is intact: its files match their checksums, "+
			"and every entry is sound.\n", name, archive.Backend)
		return err
	})
}

func newBackupDownloadCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "download NAME",
		Short: "Fetch a backup's tarball",
		Long: "Fetch a backup's tarball, and check its checksum. This machine must reach the store.\n" +
			"The tarball holds Secrets in the clear, so only you can read the file.\n" +
			"A volume in a repository needs restic on this machine.",
	}
	output := cmd.Flags().StringP("output", "o", "", "`file` to write, or - for standard output (default NAME.tar.gz)")
	volume := cmd.Flags().String("volume", "", "fetch the data of this `namespace/claim`, in place of the objects")
	force := cmd.Flags().Bool("force", false, "replace the file if it exists")
	return onArchive(cmd, func(ctx context.Context, name string, archive *backup.Archive) error {
		if *output == "-" {
			return archive.Download(ctx, *volume, cmd.OutOrStdout())
		}
		path := cmp.Or(*output, name+".tar.gz")
		if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
			return fmt.Errorf("%s is not a plain file; name one, or - for standard output", path)
		} else if err == nil && !*force {
			return fmt.Errorf("%s exists; pass --force to replace it", path)
		}
		download := func(to io.Writer) error { return archive.Download(ctx, *volume, to) }
		if err := writePrivately(path, download); err != nil {
			return err
		}
		_, err := fmt.Fprintf(cmd.OutOrStdout(), "Wrote %s.\n", path)
		return err
	})
}

// writePrivately makes a file for its owner alone, which appears whole or not at all.
func writePrivately(path string, fill func(io.Writer) error) error {
	file, err := os.CreateTemp(filepath.Dir(path), ".orlop-download-")
	if err != nil {
		return err
	}
	if err = errors.Join(fill(file), file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		_ = os.Remove(file.Name())
	}
	return err
}
