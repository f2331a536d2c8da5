package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/backup"
)

func newRestoreCommand() *cobra.Command {
	return newGroup("restore", "Bring back what a backup holds",
		newRestoreCreateCommand(), newRestoreDescribeCommand(), newRestoreUndoCommand())
}

// restoreFlags are a Restore's spec.
type restoreFlags struct {
	*orderFlags
	spec                                              v1alpha1.RestoreSpec
	namespaceMappings, classMappings, backendMappings nameList
	existing, data                                    *choice
}

func addRestoreFlags(cmd *cobra.Command) *restoreFlags {
	f, flags := &restoreFlags{orderFlags: addOrderFlags(cmd)}, cmd.Flags()
	flags.StringVar(&f.spec.BackupName, "from-backup", "", "`name` of the backup")
	flags.StringVar(&f.spec.ScheduleName, "from-schedule", "",
		"`name` of the Schedule whose newest Completed backup to take")
	flags.StringVar(&f.spec.Backend, "backend", "", "`name` of the store (default: the one that has the backup)")
	flags.Var(&f.namespaceMappings, "namespace-mappings", "namespaces to restore under other names, as OLD:NEW")
	flags.Var(&f.classMappings, "storage-class-mappings", "storage classes to use in place of the backup's, as OLD:NEW")
	flags.Var(&f.backendMappings, "backend-mappings", "Backends to put Shares' volumes on, as OLD:NEW")
	flags.StringArrayVar(&f.spec.Paths, "path", nil,
		"restore only this `file` or folder of Shares' data; may be repeated (default: all)")
	flags.BoolVar(&f.spec.CopyShares, "copy-shares", false,
		"for a drill in a new cluster: give claims new volumes, and bring back no Share")
	f.data = addChoiceFlag(cmd, "data-policy", "", "what to write into a Share's volume that exists",
		string(v1alpha1.DataFillEmpty), string(v1alpha1.DataFillMissing), string(v1alpha1.DataOverwrite))
	flags.StringVar(&f.spec.ResourcePrefix, "resource-prefix", "", "text to put before each name")
	flags.BoolVar(&f.spec.PreserveNodePort, "preserve-node-ports", false,
		"keep the node ports that the old cluster chose")
	flags.BoolVar(&f.spec.PreserveClusterIPAddr, "preserve-cluster-ips", false, "keep Services' addresses")
	f.existing = addChoiceFlag(cmd, "existing-resource-policy", "", "whether to change objects that exist",
		"none", "update")
	cmd.MarkFlagsOneRequired("from-backup", "from-schedule")
	cmd.MarkFlagsMutuallyExclusive("from-backup", "from-schedule")
	return f
}

func (f *restoreFlags) build(cmd *cobra.Command) (v1alpha1.RestoreSpec, error) {
	spec := f.spec
	spec.Filters, spec.IncludeClusterResource, spec.Timeout = f.filters(), f.includeCluster(cmd), f.limit()
	spec.ExistingResourcePolicy = v1alpha1.ExistingResourcePolicy(f.existing.value)
	spec.DataPolicy = v1alpha1.DataPolicy(f.data.value)
	var errs [4]error
	spec.NamespaceMapping, errs[0] = parseMappings("--namespace-mappings", "namespace", f.namespaceMappings)
	spec.StorageClassMapping, errs[1] = parseMappings("--storage-class-mappings", "class", f.classMappings)
	spec.BackendMapping, errs[2] = parseMappings("--backend-mappings", "Backend", f.backendMappings)
	spec.LabelSelector, errs[3] = f.labels()
	return spec, cmp.Or(errs[:]...)
}

func parseMappings(flag, noun string, values []string) (map[string]string, error) {
	mapping := map[string]string{}
	for _, value := range values {
		from, to, ok := strings.Cut(strings.Replace(value, "=", ":", 1), ":")
		if _, twice := mapping[from]; !ok || twice {
			return nil, fmt.Errorf("%s: %q is not OLD:NEW, or maps a %s a second time", flag, value, noun)
		}
		mapping[from] = to
	}
	return mapping, nil
}

func newRestoreCreateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "create [NAME] --from-backup BACKUP",
		Short: "Restore a backup, or show what that would do",
		Example: `  orlop restore create --from-backup shop-1 --namespace-mappings shop:shop-copy --dry-run
  orlop restore create shop-copy --from-backup shop-1 --namespace-mappings shop:shop-copy --wait`,
		Args: cobra.MaximumNArgs(1),
	}
	flags, order, output := addBackupFlags(cmd, true), addRestoreFlags(cmd), addOutputFlag(cmd)
	dryRun := cmd.Flags().Bool("dry-run", false,
		"show what would happen to each object, and write nothing; this machine must reach the store")
	cmd.Flags().Lookup("output").Usage = "format of --dry-run"
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		spec, err := order.build(cmd)
		if err != nil {
			return err
		}
		name := cmp.Or(strings.Join(args, ""),
			spec.BackupName+spec.ScheduleName+time.Now().UTC().Format("-20060102150405"))
		return flags.with(cmd, *dryRun, func(ctx context.Context, client *backup.Client) error {
			if *dryRun {
				return previewRestore(ctx, cmd, client, spec, output)
			}
			r := &v1alpha1.Restore{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: spec}
			if err := client.CreateRestore(ctx, r); err != nil {
				return err
			}
			if !order.wait {
				fmt.Fprintf(cmd.OutOrStdout(),
					"Restore %s created. Follow it with: orlop restore describe %[1]s\n", name)
				return nil
			}
			shown, counts := newProgress(cmd, "restore"), &r.Status.Progress
			err := client.FollowRestore(ctx, r, func() {
				shown.show(r.Status.RunStatus, counts.ItemsRestored, counts.TotalItems, counts.DataProgress)
			})
			return shown.end("Restore", name, r.Status.RunStatus, restoredText(r.Status), err)
		})
	}
	return cmd
}

func previewRestore(
	ctx context.Context, cmd *cobra.Command, client *backup.Client, spec v1alpha1.RestoreSpec, output outputFlag,
) error {
	preview, err := client.PreviewRestore(ctx, spec)
	if err != nil {
		return err
	}
	if spec.ScheduleName != "" {
		cmd.PrintErrln("The backup would be " + preview.Backup + ".")
	}
	noted := map[[2]string]bool{}
	for _, step := range preview.Steps {
		noted[[2]string{step.Object, step.Note}] = true
	}
	if err := output.print(cmd, preview, stepTable(preview.Steps)); err != nil || !output.isTable() {
		return err
	}
	problems := slices.DeleteFunc(preview.Problems, func(p v1alpha1.Problem) bool {
		return noted[[2]string{p.Object, p.Message}]
	})
	return printSections(cmd, problemTable(v1alpha1.RunStatus{}, problems))
}

func stepTable(steps []backup.Step) [][]string {
	table := [][]string{{"ACTION", "OBJECT", "NOTE"}}
	for _, step := range steps {
		table = append(table, []string{step.Action, step.Object, step.Note})
	}
	return table
}

func newRestoreDescribeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "describe NAME", Short: "Show a restore's progress and problems", Args: cobra.ExactArgs(1),
	}
	flags, output := addBackupFlags(cmd, true), addOutputFlag(cmd)
	details := cmd.Flags().Bool("details", false, "read the store, for all its problems")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return flags.with(cmd, *details, func(ctx context.Context, client *backup.Client) error {
			r, err := client.GetRestore(ctx, args[0])
			if err == nil && *details {
				r.Status.Problems, err = client.RestoreProblems(ctx, r)
			}
			if err != nil {
				return err
			}
			state := r.Status
			summary := [][]string{{"Name:", r.Name}, {"Backup:", state.BackupName}, {"Backend:", state.Backend}}
			objects := fmt.Sprintf("%d of %d", state.Progress.ItemsRestored, state.Progress.TotalItems)
			summary = append(append(summary, runRows(state.RunStatus)...), []string{"Objects:", objects})
			if err := output.print(cmd, r, summary); err != nil || !output.isTable() {
				return err
			}
			return printSections(cmd, problemTable(state.RunStatus, state.Problems))
		})
	}
	return cmd
}
