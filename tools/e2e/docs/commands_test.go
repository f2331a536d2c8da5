package docs_test

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/tools/internal/e2e"
)

var (
	comment     = regexp.MustCompile(`(^|\s)#.*`)
	shellWord   = regexp.MustCompile(`(?:'[^']*'|"[^"]*"|[^\s|;&()])+|[|;&()]+`)
	assignment  = regexp.MustCompile(`^[A-Z_]+=`)
	placeholder = regexp.MustCompile(`…|\.\.\.|[$<]|\b[A-Z]+\b`)
)

// commands returns the words of each command in a page's code.
func (p page) commands() [][]string {
	lines := slices.Clone(p.spans)
	for _, b := range p.blocks {
		for line := range strings.Lines(strings.ReplaceAll(b.text, "\\\n", " ")) {
			if typed, prompted := strings.CutPrefix(strings.TrimSpace(line), "$ "); prompted || b.language == "sh" {
				lines = append(lines, comment.ReplaceAllString(typed, ""))
			}
		}
	}
	var commands [][]string
	for _, line := range lines {
		var words []string
		for _, word := range append(shellWord.FindAllString(line, -1), ";") {
			switch {
			case strings.ContainsAny(word[:1], "|;&()>"):
				commands, words = append(commands, words), nil
			case len(words) > 0 || !assignment.MatchString(word):
				words = append(words, strings.Trim(strings.NewReplacer(`'`, "", `"`, "").Replace(word), "[]"))
			}
		}
	}
	return slices.DeleteFunc(commands, func(words []string) bool { return len(words) == 0 })
}

// command is what `orlop --help` says of one command.
type command struct {
	flags []string
	below map[string]*command
}

var (
	flagHelp       = regexp.MustCompile(`(?m)^  (?:(-\w), |    )(--[-\w]+)`)
	subcommandHelp = regexp.MustCompile(`(?m)^  ([-a-z]+) `)
)

func learn(cli *e2e.CLI, path ...string) *command {
	_, help, _ := strings.Cut(cli.MustOrlop(slices.Concat(path, []string{"--help"})...), "Usage:")
	c := &command{below: map[string]*command{}}
	for _, match := range flagHelp.FindAllStringSubmatch(help, -1) {
		c.flags = append(c.flags, match[1:]...)
	}
	_, list, _ := strings.Cut(help, "Available Commands:")
	list, _, _ = strings.Cut(list, "\n\n")
	for _, match := range subcommandHelp.FindAllStringSubmatch(list, -1) {
		c.below[match[1]] = learn(cli, slices.Concat(path, match[1:])...)
	}
	return c
}

func (c *command) allFlags() []string {
	flags := slices.Clone(c.flags)
	for _, below := range c.below {
		flags = append(flags, below.allFlags()...)
	}
	return flags
}

var flagName = regexp.MustCompile(`^--?[a-z][-\w]*`)

// check says what orlop would not understand of args.
func (c *command) check(cli *e2e.CLI, args []string) error {
	depth := 0
	for ; depth < len(args) && c.below[args[depth]] != nil; depth++ {
		c = c.below[args[depth]]
	}
	rest, hasFlags := args[depth:], false
	if end := slices.Index(rest, "--"); end >= 0 {
		rest = rest[:end]
	}
	if len(c.below) > 0 && len(rest) > 0 && !flagName.MatchString(rest[0]) && !placeholder.MatchString(rest[0]) {
		return fmt.Errorf("there is no command %s", rest[0])
	}
	// With --help, flags are parsed and nothing is done.
	refusal := func(flags ...string) string {
		return cli.Orlop(slices.Concat(args[:depth], []string{"--help"}, flags)...).Stderr
	}
	for _, arg := range rest {
		name := flagName.FindString(arg)
		// A word such as -share is a value of --controllers.
		if strings.HasPrefix(name, "--") || len(name) == 2 {
			// Help leaves out some of kubectl's connection flags.
			if hasFlags = true; !slices.Contains(c.flags, name) && refusal(name+"=1") != "" {
				return fmt.Errorf("there is no flag %s", name)
			}
		}
	}
	if !hasFlags || len(rest) < 2 || slices.ContainsFunc(rest, placeholder.MatchString) {
		return nil
	}
	if message := refusal(rest...); message != "" && !strings.Contains(message, "needs an argument") {
		return errors.New(message)
	}
	return nil
}

// foreignFlags are other programs' flags that prose names on their own.
var foreignFlags = []string{
	// kubectl and kube-controller-manager
	"--cascade", "--kube-api-qps",
	// blobfuse
	"--block-cache-path", "--ca-cert-file", "--config-file", "--container-name", "--default-working-dir",
	"--log-file-path", "--read-only", "--subdirectory", "--tmp-path", "--use-adls",
	// cephcsi and CSI sidecars
	"--audience", "--enable-fencing", "--http-endpoint", "--immediate-topology", "--metrics-address",
	// Kahu
	"--controllerWorkers", "--disableControllers",
}

func TestOrlopUnderstandsTheCommands(t *testing.T) {
	t.Parallel()
	cli := e2e.BuildCLI(t)
	root := learn(cli)
	require.Contains(t, root.below["provider"].below["new"].flags, "--kind")
	anywhere := slices.Concat(root.allFlags(), foreignFlags)

	checkPages(t, func(p page) (faults []string) {
		commands := p.commands()
		known := slices.Clone(anywhere)
		for _, words := range commands {
			if words[0] == "orlop" || strings.HasSuffix(words[0], "bin/orlop") {
				if err := root.check(cli, words[1:]); err != nil {
					faults = append(faults, fmt.Sprintf("%s: %v", strings.Join(words, " "), err))
				}
			} else if !strings.HasPrefix(words[0], "-") {
				// The page shows whose flags these are.
				for _, word := range words {
					known = append(known, flagName.FindString(word))
				}
			}
		}
		for _, words := range commands {
			if name := flagName.FindString(words[0]); strings.HasPrefix(name, "--") && !slices.Contains(known, name) {
				faults = append(faults, "no command has the flag "+name+
					"; if it is another program's, add it to foreignFlags")
			}
		}
		return faults
	},
		"`orlop stats`", "`orlop provider old acme`", "`orlop status --crds`", "Set `--plugin-folder`.",
		fenced("sh", "kubectl get pv | X=1 bin/orlop render \\\n  -z -"),
		fenced("console", "$ orlop run --check-interval soon"),
	)
}

func TestMakeHasTheTargets(t *testing.T) {
	checkPages(t, func(p page) (faults []string) {
		makefile := "\n" + read(t, "Makefile")
		if p.name == "docs/writing-a-provider.md" {
			makefile += read(t, "host/internal/scaffold/templates/common/Makefile.tmpl")
		}
		for _, words := range p.commands() {
			for _, word := range words[1:] {
				isTarget := words[0] == "make" && !strings.HasPrefix(word, "-") && !assignment.MatchString(word) &&
					!placeholder.MatchString(word)
				if isTarget &&
					!regexp.MustCompile(`(?m)^([-\w]+ )*`+regexp.QuoteMeta(word)+`( [-\w]+)*:`).MatchString(makefile) {
					faults = append(faults, "make has no target "+word)
				}
			}
		}
		return faults
	}, "`make believe`", fenced("sh", "cd orlop && make build believe PREFIX=/usr"))
}
