// Command release builds what Orlop ships, and tags its modules. It runs in a
// checkout's top folder; the Makefile's dist, image, install and tag call it.
package main

import (
	"fmt"
	"os"
	"runtime"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/spf13/cobra"

	"github.com/orlop-storage/orlop/tools/internal/release"
)

const thisPlatform = runtime.GOOS + "/" + runtime.GOARCH

func main() {
	if err := newCommand(checkout{root: ".", version: release.Version(".")}).Execute(); err != nil {
		os.Exit(1)
	}
}

func newCommand(c checkout) *cobra.Command {
	var out, platforms, push string

	dist := &cobra.Command{
		Use: "dist", Short: "Write release archives, the chart and their checksums", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			targets, err := parsePlatforms(platforms, thisPlatform, "linux", "darwin")
			if err != nil {
				return err
			}
			return c.dist(cmd.OutOrStdout(), out, targets)
		},
	}
	image := &cobra.Command{
		Use: "image", Short: "Write the image as an OCI layout", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			targets, err := parsePlatforms(platforms, "linux/amd64,linux/arm64", "linux")
			if err != nil {
				return err
			}
			return c.image(cmd.OutOrStdout(), out, targets, destination{push, authn.DefaultKeychain})
		},
	}
	image.Flags().StringVar(&push, "push", "",
		"also push it to this `repository:tag`, logged in as Docker or Podman is")
	for _, cmd := range []*cobra.Command{dist, image} {
		cmd.Flags().StringVar(&out, "out", "dist", "`folder` to write to")
		cmd.Flags().StringVar(&platforms, "platforms", "", "`os/arch` pairs, separated by commas")
	}

	install := &cobra.Command{
		Use: "install FOLDER", Short: "Put orlop and its plugins in a folder", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return c.install(cmd.OutOrStdout(), args[0]) },
	}
	tag := &cobra.Command{
		Use: "tag VERSION", Short: "Tag every module, and push nothing", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			tags, err := release.Tag(c.root, args[0])
			if err == nil {
				fmt.Fprintf(cmd.OutOrStdout(), "Tagged. To publish:\n  git push --atomic origin HEAD %s\n",
					strings.Join(tags, " "))
			}
			return err
		},
	}

	root := &cobra.Command{Use: "release", SilenceUsage: true}
	root.AddCommand(dist, image, install, tag)
	return root
}
