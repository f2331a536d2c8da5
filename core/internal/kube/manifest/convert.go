package manifest

import (
	"math"
	"slices"

	"go.yaml.in/yaml/v3"
)

// converter turns the YAML nodes of one file into JSON values, as kubectl would.
type converter struct {
	// alias is the outermost alias that is being expanded, if any.
	alias                      *yaml.Node
	aliasedNodes, aliasedBytes int
}

func (c *converter) convert(node *yaml.Node, depth int) (any, error) {
	if depth > MaxDepth {
		return nil, errorAt(node.Line, "%w", errTooDeep)
	}
	if err := c.charge(node); err != nil {
		return nil, err
	}
	switch node.Kind {
	case yaml.AliasNode:
		if c.alias == nil {
			c.alias = node
			defer func() { c.alias = nil }()
		}
		return c.convert(node.Alias, depth+1)
	case yaml.MappingNode:
		return c.mapping(node, depth)
	case yaml.SequenceNode:
		return c.sequence(node, depth)
	default:
		return scalar(node)
	}
}

// charge counts node against the size limits, if an alias led to it.
func (c *converter) charge(node *yaml.Node) error {
	if c.alias == nil {
		return nil
	}
	c.aliasedNodes++
	c.aliasedBytes += len(node.Value)
	if c.aliasedNodes > MaxAliasedNodes || c.aliasedBytes > MaxAliasedBytes {
		return errorAt(c.alias.Line, "YAML aliases expand past the limit of %d values or %d MiB",
			MaxAliasedNodes, MaxAliasedBytes>>20)
	}
	return nil
}

func (c *converter) sequence(node *yaml.Node, depth int) ([]any, error) {
	items := make([]any, len(node.Content))
	for i, item := range node.Content {
		var err error
		if items[i], err = c.convert(item, depth+1); err != nil {
			return nil, err
		}
	}
	return items, nil
}

func (c *converter) mapping(node *yaml.Node, depth int) (map[string]any, error) {
	fields := make(map[string]any, len(node.Content)/2)
	lines := make(map[string]int, len(node.Content)/2)
	for pair := range slices.Chunk(node.Content, 2) {
		key := pair[0]
		if key.Kind == yaml.AliasNode {
			key = key.Alias
		}
		if key.Kind != yaml.ScalarNode {
			return nil, errorAt(key.Line, "a key must be plain text; is this a template that was not filled in?")
		}
		if err := c.charge(key); err != nil {
			return nil, err
		}
		value, err := c.convert(pair[1], depth+1)
		if err != nil {
			return nil, err
		}
		if key.ShortTag() == "!!merge" {
			if !mergeInto(fields, value) {
				return nil, errorAt(key.Line, "<< must be given a map, or a list of maps")
			}
			continue
		}
		if first, repeated := lines[key.Value]; repeated {
			return nil, errorAt(key.Line, "key %.253q is already set on line %d%s", key.Value, first,
				separatorHint(depth))
		}
		fields[key.Value], lines[key.Value] = value, key.Line
	}
	return fields, nil
}

func separatorHint(depth int) string {
	if depth == 0 {
		return "; is a --- missing between two objects?"
	}
	return ""
}

// mergeInto adds the keys that fields lacks, and reports whether from was fit
// for a merge key.
func mergeInto(fields map[string]any, from any) bool {
	switch from := from.(type) {
	case map[string]any:
		for key, value := range from {
			if _, set := fields[key]; !set {
				fields[key] = value
			}
		}
		return true
	case []any:
		return !slices.ContainsFunc(from, func(item any) bool { return !mergeInto(fields, item) })
	default:
		return false
	}
}

// oldBooleans are those of YAML 1.1, which kubectl reads.
var oldBooleans = map[string]bool{
	"y": true, "Y": true, "yes": true, "Yes": true, "YES": true, "on": true, "On": true, "ON": true,
	"n": false, "N": false, "no": false, "No": false, "NO": false, "off": false, "Off": false, "OFF": false,
}

func scalar(node *yaml.Node) (any, error) {
	if value, ok := oldBooleans[node.Value]; ok && node.Style == 0 {
		return value, nil
	}
	if tag := node.ShortTag(); tag == "!!str" || tag == "!!timestamp" {
		return node.Value, nil
	}
	var value any
	if err := node.Decode(&value); err != nil {
		return nil, errorAt(node.Line, "the value is not a valid %s", node.ShortTag())
	}
	switch number := value.(type) {
	case int:
		return int64(number), nil
	case uint64:
		return float64(number), nil
	case float64:
		if math.IsInf(number, 0) || math.IsNaN(number) {
			return nil, errorAt(node.Line, "%s is not a number that Kubernetes can hold; put it in quotes", node.Value)
		}
		return jsonNumber(number), nil
	}
	return value, nil
}

// jsonNumber makes 1.0 an integer, as it is once kubectl has sent it.
func jsonNumber(number float64) any {
	if number == math.Trunc(number) && math.Abs(number) < 1<<53 {
		return int64(number)
	}
	return number
}
