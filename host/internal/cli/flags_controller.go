package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/orlop-storage/orlop/core/controller"
	"github.com/orlop-storage/orlop/core/provider"
)

// controllerFlags are the flags behind [controller.Options].
type controllerFlags struct {
	options controller.Options
}

// addControllerFlags adds the flags that say what a host looks after.
func addControllerFlags(cmd *cobra.Command) *controllerFlags {
	f := &controllerFlags{}
	flags := cmd.Flags()
	flags.StringVarP(&f.options.Namespace, "namespace", "n", controller.DefaultNamespace, "the host's own namespace")
	flags.Var((*nameList)(&f.options.WatchNamespaces), "watch-namespaces",
		"more namespaces in which to serve namespaced sources")
	flags.Var((*nameList)(&f.options.Controllers), "controllers",
		"'*' is the default set, NAME adds and -NAME removes; the names are "+strings.Join(controller.Names(), ", "))
	flags.StringVar(&f.options.Instance, "instance", "",
		"serve only objects whose label orlop.dev/instance has this `name` (default: those without the label)")
	_ = cmd.RegisterFlagCompletionFunc("controllers",
		cobra.FixedCompletions(controller.Names(), cobra.ShellCompDirectiveNoFileComp))
	return f
}

// addDecisionFlags adds the flags that change what a host would write.
func (f *controllerFlags) addDecisionFlags(cmd *cobra.Command) {
	f.addRemovalFlags(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&f.options.AllowRollouts, "allow-rollouts", false,
		"let pods restart without approval when no user's edit is the cause, as after an upgrade")
	flags.StringVar(&f.options.Movers.Image, "mover-image", controller.DefaultMoverImage,
		"`image` of the Jobs that move volumes, with restic and busybox")
	flags.Var((*mirrorMap)(&f.options.ImageMirrors), "image-mirror",
		"replace a prefix of rendered image names; may be repeated")
}

// addRemovalFlags adds the limits above which a removal is held.
func (f *controllerFlags) addRemovalFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.IntVar(&f.options.RemovalLimit, "removal-limit", controller.DefaultRemovalLimit,
		"hold a removal of more than this many claims or hosts in five minutes, if it is also above --removal-fraction")
	flags.Float64Var(&f.options.RemovalFraction, "removal-fraction", controller.DefaultRemovalFraction,
		"the share of claims or hosts, from 0 to 1, above which a removal can be held; 1 holds nothing")
}

// addRuntimeFlags adds the flags that matter only to a running host.
func (f *controllerFlags) addRuntimeFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.Var((*workerCounts)(&f.options), "workers",
		"workers per controller, as 8 or 8,share=16 (default: each controller's own count)")
	flags.DurationVar(&f.options.CheckInterval, "check-interval", controller.DefaultCheckInterval,
		"how often to check backends and arrays for changes")
}

// build returns the options for these providers.
func (f *controllerFlags) build(cmd *cobra.Command, providers []provider.Provider) (controller.Options, error) {
	options := f.options
	options.Providers = providers
	options.Namespace = cmp.Or(options.Namespace, controller.DefaultNamespace)
	options.Movers.Namespace = f.moverNamespace(options.Namespace)
	var err error
	options.RemovalLimit, options.RemovalFraction, err = f.removalLimits(cmd)
	return options, err
}

// removalLimits checks the flags of [controllerFlags.addRemovalFlags], and returns them as options take them.
func (f *controllerFlags) removalLimits(cmd *cobra.Command) (limit int, fraction float64, err error) {
	limit, fraction = f.options.RemovalLimit, f.options.RemovalFraction
	if limit < 0 {
		return 0, 0, fmt.Errorf("--removal-limit %d is negative", limit)
	}
	if inRange := fraction >= 0 && fraction <= 1; !inRange {
		return 0, 0, fmt.Errorf("--removal-fraction %v is not between 0 and 1", fraction)
	}
	// To Options, zero means the default and a negative number means zero.
	if cmd.Flags().Changed("removal-limit") {
		limit = cmp.Or(limit, -1)
	}
	if cmd.Flags().Changed("removal-fraction") {
		fraction = cmp.Or(fraction, -1)
	}
	return limit, fraction, nil
}

// workerCounts is --workers.
type workerCounts controller.Options

func (w *workerCounts) Type() string   { return "counts" }
func (w *workerCounts) String() string { return "" }

func (w *workerCounts) Set(text string) error {
	for _, item := range splitList(text) {
		name, number, named := strings.Cut(item, "=")
		if !named {
			number = item
		}
		count, err := strconv.Atoi(number)
		if err != nil || count < 1 {
			return fmt.Errorf("%q is not a count above zero, or NAME=COUNT", item)
		}
		if !named {
			w.Workers = count
			continue
		}
		if w.WorkersFor == nil {
			w.WorkersFor = map[string]int{}
		}
		w.WorkersFor[name] = count
	}
	return nil
}

// mirrorMap is --image-mirror.
type mirrorMap map[string]string

func (m *mirrorMap) Type() string { return "from=to" }

func (m *mirrorMap) String() string {
	var items []string
	for _, from := range slices.Sorted(maps.Keys(*m)) {
		items = append(items, from+"="+(*m)[from])
	}
	return strings.Join(items, ",")
}

func (m *mirrorMap) Set(text string) error {
	for _, item := range splitList(text) {
		from, to, _ := strings.Cut(item, "=")
		if from == "" || to == "" || strings.Contains(item, "://") {
			return fmt.Errorf("%q is not two image prefixes, as in quay.io=mirror.example.com/quay", item)
		}
		if *m == nil {
			*m = mirrorMap{}
		}
		(*m)[from] = to
	}
	return nil
}
