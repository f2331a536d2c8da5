// Package declared finds the metrics that a copy of Orlop's source declares. A scrape
// would miss those that have no series yet.
package declared

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path"
	"strconv"
	"strings"
)

// Metric is the shape of one metric.
type Metric struct {
	// Type is counter, gauge, histogram or summary.
	Type   string
	Labels []string
}

// metricTypes maps the option structs of Prometheus's client to the types that they declare.
var metricTypes = map[string]string{
	"CounterOpts": "counter", "GaugeOpts": "gauge", "HistogramOpts": "histogram", "SummaryOpts": "summary",
}

// Metrics returns the metrics of the code that users run, by name. source is a checkout's top folder.
func Metrics(source fs.FS) (map[string]Metric, error) {
	metrics := map[string]Metric{}
	readFile := func(name string, _ fs.DirEntry, err error) error {
		if err != nil || path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") {
			return err
		}
		content, err := fs.ReadFile(source, name)
		if err != nil {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, content, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		for node := range ast.Preorder(file) {
			if name, metric := metricIn(node); name != "" {
				metrics[name] = metric
			}
		}
		return nil
	}
	for _, root := range []string{"core", "host", "providers"} {
		if err := fs.WalkDir(source, root, readFile); err != nil {
			return nil, err
		}
	}
	return metrics, nil
}

// metricIn reads a call such as NewGaugeVec(prometheus.GaugeOpts{Name: "n"}, []string{"label"}).
// For any other node, the name is empty.
func metricIn(node ast.Node) (name string, metric Metric) {
	call, ok := node.(*ast.CallExpr)
	if !ok || len(call.Args) == 0 {
		return "", Metric{}
	}
	options, ok := call.Args[0].(*ast.CompositeLit)
	if !ok {
		return "", Metric{}
	}
	optionsType, ok := options.Type.(*ast.SelectorExpr)
	if !ok || metricTypes[optionsType.Sel.Name] == "" {
		return "", Metric{}
	}
	metric.Type = metricTypes[optionsType.Sel.Name]
	if labels, ok := call.Args[len(call.Args)-1].(*ast.CompositeLit); ok && labels != options {
		for _, label := range labels.Elts {
			metric.Labels = append(metric.Labels, stringValue(label))
		}
	}
	for _, element := range options.Elts {
		if field, ok := element.(*ast.KeyValueExpr); ok {
			if key, ok := field.Key.(*ast.Ident); ok && key.Name == "Name" {
				name = stringValue(field.Value)
			}
		}
	}
	return name, metric
}

// stringValue returns the value of a string literal, or "" for any other expression.
func stringValue(expression ast.Expr) string {
	literal, ok := expression.(*ast.BasicLit)
	if !ok {
		return ""
	}
	value, _ := strconv.Unquote(literal.Value)
	return value
}
