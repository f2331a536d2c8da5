package cli

import (
	"fmt"
	"strings"

	"k8s.io/cli-runtime/pkg/printers"

	"github.com/orlop-storage/orlop/core/preview"
)

// ANSI styles.
const (
	plain  = ""
	bold   = "1"
	red    = "31"
	green  = "32"
	yellow = "33"
	cyan   = "36"
)

var (
	diffStyles  = map[byte]string{'+': green, '-': red, '@': cyan}
	actionOrder = []preview.Action{
		preview.Create, preview.Update, preview.Adopt, preview.Replace, preview.Delete, preview.Release,
	}
	effectOrder = []preview.EffectKind{
		preview.Grants, preview.Overlaps, preview.Withdraws, preview.Restarts, preview.Moves, preview.DeletesData,
		preview.Held,
	}
)

// planPrinter lays a plan out for people.
type planPrinter struct {
	colored, brief bool
	text           strings.Builder
}

func (p *planPrinter) format(result preview.Result) string {
	for _, change := range result.Changes {
		p.change(change)
	}
	if p.brief && len(result.Changes) > 0 {
		p.line(plain, "")
	}
	for _, kind := range effectOrder {
		p.effects(result.Changes, kind)
	}
	p.line(bold, planSummary(result))
	return p.text.String()
}

func (p *planPrinter) change(change preview.Change) {
	heading := fmt.Sprintf("%s %s", change.Action, change.Object)
	if change.Owner != "" {
		heading += " (for " + change.Owner + ")"
	}
	p.line(bold, heading)
	if p.brief {
		return
	}
	if change.Reason != "" {
		p.line(plain, "# "+change.Reason)
	}
	for line := range strings.Lines(change.Diff) {
		p.line(diffStyles[line[0]], strings.TrimSuffix(line, "\n"))
	}
	p.line(plain, "")
}

// effects lists every change with one kind of effect, so that a reviewer sees each of them.
func (p *planPrinter) effects(changes []preview.Change, kind preview.EffectKind) {
	var lines []string
	for _, change := range changes {
		for _, effect := range change.Effects {
			if effect.Kind == kind {
				lines = append(lines, "  "+change.Object+": "+effect.Detail)
			}
		}
	}
	if len(lines) == 0 {
		return
	}
	p.line(yellow, fmt.Sprintf("%s%s (%d):", strings.ToUpper(string(kind[:1])), kind[1:], len(lines)))
	for _, line := range lines {
		p.line(plain, line)
	}
	p.line(plain, "")
}

func (p *planPrinter) line(style, text string) {
	if text = printers.EscapeTerminal(text); p.colored && style != plain {
		text = "\x1b[" + style + "m" + text + "\x1b[0m"
	}
	p.text.WriteString(text + "\n")
}

func planSummary(result preview.Result) string {
	counts := map[preview.Action]int{}
	for _, change := range result.Changes {
		counts[change.Action]++
	}
	var parts []string
	for _, action := range actionOrder {
		if counts[action] > 0 {
			parts = append(parts, fmt.Sprintf("%d to %s", counts[action], action))
		}
	}
	switch {
	case len(result.Problems) > 0:
		return "Plan: " + strings.Join(append(parts, "incomplete because of errors"), ", ") + "."
	case len(parts) == 0:
		return "No changes."
	default:
		return "Plan: " + strings.Join(parts, ", ") + "."
	}
}
