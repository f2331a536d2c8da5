package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/backup"
)

// backupDescription is `orlop backup describe -o json`.
type backupDescription struct {
	Backup        *v1alpha1.Backup        `json:"backup"`
	VolumeBackups []v1alpha1.VolumeBackup `json:"volumeBackups,omitempty"`
	Archive       *backup.Archive         `json:"archive,omitempty"`
}

func newBackupDescribeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "describe NAME", Short: "Show a backup's progress, volumes and problems", Args: cobra.ExactArgs(1),
	}
	flags, output := addBackupFlags(cmd, true), addOutputFlag(cmd)
	details := cmd.Flags().Bool("details", false, "read the store, for what the backup holds and all its problems")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return flags.with(cmd, *details, func(ctx context.Context, client *backup.Client) (err error) {
			var d backupDescription
			if d.Backup, d.VolumeBackups, err = client.Get(ctx, args[0]); err != nil {
				return err
			}
			if *details {
				if d.Archive, err = client.Open(ctx, args[0], ""); err != nil {
					return err
				}
			}
			if err := output.print(cmd, d, d.summary()); err != nil || !output.isTable() {
				return err
			}
			return printSections(cmd, d.sections()...)
		})
	}
	return cmd
}

func (d backupDescription) summary() [][]string {
	counts := d.Backup.Status.Progress
	where := [][]string{
		{"Name:", d.Backup.Name}, {"Backend:", d.Backup.Spec.Backend}, {"Cluster:", d.Backup.Status.Cluster},
	}
	if recipient := d.Backup.Status.Recipient; recipient != "" {
		where = append(where, []string{"Encrypted for:", recipient})
	}
	return slices.Concat(where, runRows(d.Backup.Status.RunStatus), [][]string{
		{"Objects:", fmt.Sprintf("%d of %d", counts.ItemsBackedUp, counts.TotalItems)},
		{"Volumes:", fmt.Sprintf("%d of %d", counts.VolumesBackedUp, counts.TotalVolumes)},
	})
}

func (d backupDescription) sections() [][][]string {
	run := d.Backup.Status.RunStatus
	volumes := [][]string{{"CLAIM", "METHOD", "PHASE", "DETAIL"}}
	for _, v := range d.VolumeBackups {
		detail := readyOf(v.Status.RunStatus).Message
		if copied := v.Status.Progress; !v.Status.Phase.Final() && copied.TotalBytes > 0 {
			detail = fmt.Sprintf("%d of %d bytes", copied.BytesDone, copied.TotalBytes)
		}
		volumes = append(volumes, []string{
			v.Spec.Namespace + "/" + v.Spec.ClaimName, string(v.Spec.Method), string(v.Status.Phase), detail,
		})
	}
	if d.Archive == nil {
		return [][][]string{volumes, problemTable(run, run.Problems)}
	}
	// An imported backup has no VolumeBackups.
	for _, v := range d.Archive.Volumes {
		if method, place := placeOf(v); len(d.VolumeBackups) == 0 {
			volumes = append(volumes, []string{v.Claim, string(method), string(v1alpha1.PhaseCompleted), place})
		}
	}
	resources := [][]string{{"RESOURCE", "OBJECTS"}}
	for _, resource := range slices.Sorted(maps.Keys(d.Archive.Resources)) {
		resources = append(resources, []string{resource, fmt.Sprint(d.Archive.Resources[resource])})
	}
	return [][][]string{resources, volumes, problemTable(run, d.Archive.Problems)}
}

func placeOf(v backup.Volume) (v1alpha1.VolumeMethod, string) {
	switch {
	case v.Snapshot != nil:
		return v1alpha1.MethodSnapshot, v.Snapshot.Handle
	case v.Restic != nil:
		return v1alpha1.MethodCopy, fmt.Sprintf("%.8s in %s", v.Restic.ID, v.Restic.Repository)
	}
	return v1alpha1.MethodCopy, v.File.Name
}
