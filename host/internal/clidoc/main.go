// Command clidoc writes the CLI reference, from the commands themselves, to the
// file that its argument names.
package main

import (
	"cmp"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/host/internal/cli"
)

//go:generate go run . ../../../docs/reference/cli.md

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: clidoc FILE")
	}
	os.Clearenv() // Some defaults come from the environment.
	if err := os.WriteFile(os.Args[1], []byte(reference(cli.NewRoot())), 0o644); err != nil {
		log.Fatal(err)
	}
}

func reference(root *cobra.Command) string {
	var page strings.Builder
	fmt.Fprintf(&page, "<!-- Generated from the commands' help by `make generate`. Do not edit. -->\n\n"+
		"# CLI reference\n\n%s\n\n", prose(root.Long))
	page.WriteString("| Command | Does |\n|---|---|\n")
	commands := visible(root)
	for _, cmd := range commands {
		fmt.Fprintf(&page, "| [`%s`](#%s) | %s |\n", cmd.CommandPath(), strings.ReplaceAll(cmd.CommandPath(), " ", "-"),
			cell(prose(cmd.Short)))
	}
	for _, cmd := range commands {
		describe(&page, cmd)
	}
	return page.String()
}

// visible returns the commands below parent that help lists, each followed by its subcommands.
func visible(parent *cobra.Command) []*cobra.Command {
	var commands []*cobra.Command
	for _, cmd := range parent.Commands() {
		if cmd.IsAvailableCommand() {
			commands = slices.Concat(commands, []*cobra.Command{cmd}, visible(cmd))
		}
	}
	return commands
}

func describe(page *strings.Builder, cmd *cobra.Command) {
	fmt.Fprintf(page, "\n## %s\n\n%s\n", cmd.CommandPath(), prose(cmp.Or(cmd.Long, cmd.Short+".")))
	if cmd.HasAvailableSubCommands() {
		return
	}
	fmt.Fprintf(page, "\n```text\n%s\n```\n", cmd.UseLine())
	if cmd.Example != "" {
		fmt.Fprintf(page, "\n```sh%s\n```\n", strings.ReplaceAll("\n"+cmd.Example, "\n  ", "\n"))
	}
	var rows []string
	for _, flags := range []*pflag.FlagSet{cmd.LocalFlags(), cmd.InheritedFlags()} {
		flags.VisitAll(func(flag *pflag.Flag) {
			if !flag.Hidden {
				rows = append(rows, row(flag))
			}
		})
	}
	if len(rows) > 0 {
		fmt.Fprintf(page, "\n| Flag | Default | Meaning |\n|---|---|---|\n%s", strings.Join(rows, ""))
	}
}

func row(flag *pflag.Flag) string {
	value, usage := pflag.UnquoteUsage(flag)
	name := strings.TrimSpace("--" + flag.Name + " " + value)
	if flag.Shorthand != "" {
		name = "-" + flag.Shorthand + ", " + name
	}
	preset := ""
	if !slices.Contains([]string{"", "false", "0", "0s", "[]"}, flag.DefValue) {
		// An image's tag differs from build to build.
		preset = "`" + strings.ReplaceAll(flag.DefValue, ":"+provider.BuildVersion(), ":VERSION") + "`"
	}
	return fmt.Sprintf("| `%s` | %s | %s |\n", cell(name), cell(preset), cell(prose(usage)))
}

// prose keeps Markdown from reading a terminal's text as markup.
func prose(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		if strings.HasPrefix(line, "  ") {
			lines[i] = "  " + line // Four spaces keep its columns.
		} else {
			lines[i] = strings.NewReplacer("*", `\*`, "<", `\<`, "](", `]\(`).Replace(line)
		}
	}
	return strings.Join(lines, "\n")
}

func cell(text string) string { return strings.NewReplacer("|", `\|`, "\n", " ").Replace(text) }
