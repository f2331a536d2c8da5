package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/backup"
)

func newBackupCommand() *cobra.Command {
	return newGroup("backup", "Create, inspect, fetch and delete backups",
		newBackupCreateCommand(), newBackupListCommand(), newBackupDescribeCommand(),
		newBackupVerifyCommand(), newBackupDownloadCommand(), newBackupDeleteCommand())
}

func newBackupCreateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "create NAME --backend STORE",
		Short:   "Back up objects and their volumes",
		Long:    "Create a Backup object. For hooks, write one by hand or annotate the pods.",
		Example: "  orlop backup create shop-1 --backend vault --include-namespaces shop --wait",
		Args:    cobra.ExactArgs(1),
	}
	flags, order := addBackupFlags(cmd, false), addOrderFlags(cmd)
	backend := cmd.Flags().String("backend", "", "`name` of the Backend that is to store it")
	volumes := cmd.Flags().Bool("volumes", true, "save the data of claims too")
	move := cmd.Flags().Bool("move-snapshot-data", false, "move the files of CSI snapshots into the store's repository")
	namespaceLabels := cmd.Flags().String("namespace-selector", "", "take only the namespaces with these `labels`")
	_ = cmd.MarkFlagRequired("backend")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		selector, err := order.labels()
		if err != nil {
			return err
		}
		namespaces, err := parseSelector("--namespace-selector", *namespaceLabels)
		if err != nil {
			return err
		}
		b := &v1alpha1.Backup{ObjectMeta: metav1.ObjectMeta{Name: args[0]}, Spec: v1alpha1.BackupSpec{
			Backend: *backend, Filters: order.filters(), Label: selector,
			IncludeClusterResource: order.includeCluster(cmd),
			EnableVolumeBackup:     volumes, Timeout: order.limit(), NamespaceSelector: namespaces,
			MoveSnapshotData: *move,
		}}
		return flags.with(cmd, false, func(ctx context.Context, client *backup.Client) error {
			if err := client.Create(ctx, b); err != nil {
				return err
			}
			if !order.wait {
				fmt.Fprintf(cmd.OutOrStdout(),
					"Backup %s created. Follow it with: orlop backup describe %[1]s\n", b.Name)
				return nil
			}
			shown, counts := newProgress(cmd, "backup"), &b.Status.Progress
			err := client.Follow(ctx, b, func() {
				shown.show(b.Status.RunStatus, counts.ItemsBackedUp, counts.TotalItems, counts.DataProgress)
			})
			return shown.end("Backup", b.Name, b.Status.RunStatus, savedText(b.Status.Progress), err)
		})
	}
	return cmd
}

func newBackupListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List backups, newest first", Args: cobra.NoArgs}
	flags, output := addBackupFlags(cmd, true), addOutputFlag(cmd)
	backend := cmd.Flags().String("backend", "",
		"read the store of this `name`, in place of the cluster's Backup objects")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return flags.with(cmd, *backend != "", func(ctx context.Context, client *backup.Client) error {
			list := client.List
			if *backend != "" {
				list = func(ctx context.Context) ([]v1alpha1.Backup, error) { return client.ListStore(ctx, *backend) }
			}
			backups, err := list(ctx)
			if err != nil {
				return err
			}
			if len(backups) == 0 && output.isTable() {
				cmd.PrintErrln("There are no backups.")
				return nil
			}
			for _, b := range backups {
				if b.Status.Phase == "" && b.Status.FailureReason != "" {
					cmd.PrintErrf("Backup %s: %s\n", b.Name, b.Status.FailureReason)
				}
			}
			return output.print(cmd, backups, backupTable(backups))
		})
	}
	return cmd
}

func backupTable(backups []v1alpha1.Backup) [][]string {
	// The start of a UID tells clusters apart.
	const clusterDigits = 8
	table := [][]string{{"NAME", "BACKEND", "PHASE", "STARTED", "ITEMS", "VOLUMES", "ERRORS", "WARNINGS", "CLUSTER"}}
	for _, b := range backups {
		s, phase := b.Status, string(b.Status.Phase)
		switch reason := readyOf(s.RunStatus).Reason; {
		case reason == v1alpha1.ReasonArchiveMissing, reason == v1alpha1.ReasonArchiveDamaged,
			reason == v1alpha1.ReasonDeleting:
			phase = reason
		case phase == "" && s.FailureReason != "":
			phase = "Unreadable"
		}
		table = append(table, []string{
			b.Name, b.Spec.Backend, phase, timeText(s.StartTimestamp), fmt.Sprint(s.Progress.ItemsBackedUp),
			fmt.Sprint(s.Progress.VolumesBackedUp), fmt.Sprint(s.Errors), fmt.Sprint(s.Warnings),
			s.Cluster[:min(len(s.Cluster), clusterDigits)],
		})
	}
	return table
}

func newBackupDeleteCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "delete NAME...",
		Short: "Delete backups for good: their objects, files and snapshots",
		Long: "Delete backups for good: their objects, files and snapshots.\nDeleting a Backup with kubectl keeps " +
			"its files and snapshots.",
		Args: cobra.MinimumNArgs(1),
	}
	flags := addBackupFlags(cmd, true)
	timeout := cmd.Flags().Duration("timeout", 2*time.Minute, "how long to wait for each deletion")
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		return flags.with(cmd, true, func(ctx context.Context, client *backup.Client) error {
			var errs []error
			for _, name := range names {
				ctx, cancel := context.WithTimeout(ctx, *timeout)
				if err := client.Delete(ctx, name); err != nil {
					errs = append(errs, fmt.Errorf("backup %s: %w", name, err))
				} else {
					fmt.Fprintf(cmd.OutOrStdout(), "Backup %s deleted, with its files and snapshots.\n", name)
				}
				cancel()
			}
			return errors.Join(errs...)
		})
	}
	return cmd
}
