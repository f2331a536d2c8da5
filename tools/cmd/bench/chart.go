package main

import (
	"fmt"
	"html"
	"os"
	"strings"
)

// writeChart draws each measure as a share of its target. A target of zero has no bar.
func (r *report) writeChart(path string) error {
	const left, targetWidth, longest, row = 440, 220, 1.6, 24
	var bars strings.Builder
	y := 2 * row
	for _, m := range r.Measures {
		if m.Most == 0 {
			continue
		}
		width := targetWidth * min(max(m.Value/m.Most, 0), longest)
		colour := map[bool]string{true: "#2a7f62", false: "#c8553d"}[m.Met]
		fmt.Fprintf(&bars, `<text x="%d" y="%d" text-anchor="end">%s</text>`, left-8, y, html.EscapeString(m.Name))
		fmt.Fprintf(&bars, `<rect x="%d" y="%d" width="%.0f" height="16" fill="%s"/>`, left, y-12, width, colour)
		fmt.Fprintf(&bars, `<text x="%.0f" y="%d">%.3g %s</text>`+"\n", left+max(width, targetWidth)+8, y,
			m.Value, m.Unit)
		y += row
	}
	const page = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 880 %[1]d"
  font-family="sans-serif" font-size="13" fill="#222">
<rect width="880" height="%[1]d" fill="#fff"/>
%[2]s<path d="M%[3]d 28V%[4]d" stroke="#222" stroke-dasharray="4"/>
<text x="%[3]d" y="20" text-anchor="middle">target (shorter is better)</text>
</svg>
`
	return os.WriteFile(path, fmt.Appendf(nil, page, y, bars.String(), left+targetWidth, y-row/2), 0o644)
}
