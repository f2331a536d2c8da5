package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/backup"
)

// backupFlags are those of every backup and restore command.
type backupFlags struct {
	cluster  *clusterFlags
	plugins  *pluginFlags
	instance string
}

// addBackupFlags adds the plugins' flags too if the command can read a store.
func addBackupFlags(cmd *cobra.Command, readsStores bool) *backupFlags {
	f := &backupFlags{cluster: addClusterFlags(cmd)}
	if readsStores {
		f.plugins = addPluginFlags(cmd)
	}
	cmd.Flags().StringVar(&f.instance, "instance", "", "`name` of the Orlop instance (default: the unnamed one)")
	return f
}

// with calls use with a client, for which the plugins run if it is to read a store.
func (f *backupFlags) with(cmd *cobra.Command, readsStore bool, use func(context.Context, *backup.Client) error) error {
	config, err := f.cluster.restConfig()
	if err != nil {
		return err
	}
	options := backup.Options{Instance: f.instance}
	if readsStore {
		running, err := f.plugins.start(cmd)
		if err != nil {
			return err
		}
		defer running.Stop()
		options.Providers = running.Providers()
	}
	client, err := backup.New(cmd.Context(), config, options)
	if err != nil {
		return err
	}
	return use(cmd.Context(), client)
}

// orderFlags are what `backup create` and `restore create` share.
type orderFlags struct {
	namespaces, notNamespaces nameList
	include, exclude          []string
	selector                  string
	cluster, wait             bool
	timeout                   time.Duration
}

func addOrderFlags(cmd *cobra.Command) *orderFlags {
	f, flags := &orderFlags{}, cmd.Flags()
	flags.Var(&f.namespaces, "include-namespaces", "namespaces to take (default: all)")
	flags.Var(&f.notNamespaces, "exclude-namespaces", "namespaces to leave out")
	flags.StringArrayVar(&f.include, "include-resources", nil,
		"what to take, as a list of `KIND` or KIND/NAME, or as one KIND/~REGEX (default: all)")
	flags.StringArrayVar(&f.exclude, "exclude-resources", nil,
		"what to leave out, as a list of `KIND` or KIND/NAME, or as one KIND/~REGEX")
	flags.StringVarP(&f.selector, "selector", "l", "", "take only objects with these labels, and what they use")
	flags.BoolVar(&f.cluster, "include-cluster-resources", false,
		"take all cluster-scoped objects, or with =false none (default: all, unless namespaces are filtered)")
	flags.DurationVar(&f.timeout, "timeout", 0, "limit of each time without progress (default 10m)")
	flags.BoolVarP(&f.wait, "wait", "w", false, "show progress until the end, and fail unless the phase is Completed")
	return f
}

func (f *orderFlags) filters() v1alpha1.Filters {
	return v1alpha1.Filters{
		IncludeNamespaces: f.namespaces, ExcludeNamespaces: f.notNamespaces,
		IncludeResources: resourceFilters(f.include), ExcludeResources: resourceFilters(f.exclude),
	}
}

func resourceFilters(values []string) []v1alpha1.ResourceFilter {
	var filters []v1alpha1.ResourceFilter
	for _, value := range values {
		// A regular expression may hold commas, so it takes the rest of the value.
		list, regex, isRegex := strings.Cut(value, "/~")
		for _, item := range splitList(list) {
			kind, name, _ := strings.Cut(item, "/")
			filters = append(filters, v1alpha1.ResourceFilter{Kind: kind, Name: name})
		}
		if isRegex && len(splitList(list)) > 0 {
			filters[len(filters)-1].Name, filters[len(filters)-1].IsRegex = regex, true
		} else if isRegex {
			// The schema asks for its kind.
			filters = append(filters, v1alpha1.ResourceFilter{Name: regex, IsRegex: true})
		}
	}
	return filters
}

func (f *orderFlags) includeCluster(cmd *cobra.Command) *bool {
	if cmd.Flags().Changed("include-cluster-resources") {
		return &f.cluster
	}
	return nil
}

func (f *orderFlags) limit() v1alpha1.Duration {
	if f.timeout <= 0 {
		return ""
	}
	return v1alpha1.Duration(max(time.Second, f.timeout.Round(time.Second)).String())
}

var selectorOperators = map[selection.Operator]metav1.LabelSelectorOperator{
	selection.Equals: metav1.LabelSelectorOpIn, selection.DoubleEquals: metav1.LabelSelectorOpIn,
	selection.In:        metav1.LabelSelectorOpIn,
	selection.NotEquals: metav1.LabelSelectorOpNotIn, selection.NotIn: metav1.LabelSelectorOpNotIn,
	selection.Exists: metav1.LabelSelectorOpExists, selection.DoesNotExist: metav1.LabelSelectorOpDoesNotExist,
}

func (f *orderFlags) labels() (*v1alpha1.Selector, error) {
	return parseSelector("--selector", f.selector)
}

func parseSelector(flag, text string) (*v1alpha1.Selector, error) {
	requirements, err := labels.ParseToRequirements(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	if len(requirements) == 0 {
		return nil, nil
	}
	selector := &v1alpha1.Selector{}
	for _, r := range requirements {
		operator, ok := selectorOperators[r.Operator()]
		if !ok {
			return nil, fmt.Errorf("%s: labels cannot be compared by size, as in %s", flag, r.String())
		}
		selector.MatchExpressions = append(selector.MatchExpressions, v1alpha1.Requirement{
			Key: r.Key(), Operator: operator, Values: r.ValuesUnsorted(),
		})
	}
	return selector, nil
}
