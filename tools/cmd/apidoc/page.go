package main

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

type schema = apiextensionsv1.JSONSchemaProps

const introduction = "<!-- Generated from the CRDs by `make generate`. Do not edit. -->" + `

# API reference

A field marked required must be set wherever its parent is. ` +
	"`[]` stands for each item of a list, and `*` for each value of a map." + `
The fields of Kubernetes's own types are left out: ` + "`kubectl explain`" + ` shows them.

| Kind | API version | Scope |
|---|---|---|
`

// minFieldsToLink is the number of fields from which a repeated object gets a link to its first table.
const minFieldsToLink = 5

type page struct {
	strings.Builder
	kind string
	// listed are the objects whose fields are on the page already.
	listed []listedObject
}

type listedObject struct {
	kind, path string
	fields     map[string]schema
}

func reference(crds []apiextensionsv1.CustomResourceDefinition) string {
	var p page
	p.WriteString(introduction)
	for _, crd := range crds {
		fmt.Fprintf(&p, "| %s | `%s/%s` | %s |\n", link(crd.Spec.Names.Kind), crd.Spec.Group,
			crd.Spec.Versions[0].Name, crd.Spec.Scope)
	}
	for _, crd := range crds {
		root := *crd.Spec.Versions[0].Schema.OpenAPIV3Schema
		root.Properties = maps.Clone(root.Properties)
		for _, common := range []string{"apiVersion", "kind", "metadata"} {
			delete(root.Properties, common)
		}
		p.kind = crd.Spec.Names.Kind
		fmt.Fprintf(&p, "\n## %s\n\n%s\n\n| Field | Type | Meaning |\n|---|---|---|\n", p.kind, meaning(root))
		p.fields("", root)
	}
	return p.String()
}

func link(kind string) string { return fmt.Sprintf("[%s](#%s)", kind, strings.ToLower(kind)) }

func (p *page) fields(prefix string, object schema) {
	for _, name := range slices.Sorted(maps.Keys(object.Properties)) {
		field := object.Properties[name]
		element, suffix := elementOf(field)
		path, kind, text := prefix+name+suffix, typeOf(field), meaning(field)
		if slices.Contains(object.Required, name) {
			kind += ", required"
		}
		expand := kubernetesType(element) == ""
		if earlier, found := p.find(element); found {
			expand, text = false, fmt.Sprintf("%s Its fields are those of `%s` in %s.", text, earlier.path,
				link(earlier.kind))
		}
		fmt.Fprintf(p, "| `%s` | %s | %s |\n", prefix+name, kind,
			strings.ReplaceAll(strings.TrimSpace(text), "|", `\|`))
		if expand {
			p.listed = append(p.listed, listedObject{p.kind, path, element.Properties})
			p.fields(path+".", element)
		}
	}
}

func (p *page) find(object schema) (listedObject, bool) {
	for _, earlier := range p.listed {
		if len(object.Properties) >= minFieldsToLink && reflect.DeepEqual(earlier.fields, object.Properties) {
			return earlier, true
		}
	}
	return listedObject{}, false
}

// elementOf looks through lists and maps, and returns the path that leads there.
func elementOf(s schema) (schema, string) {
	switch {
	case s.Items != nil && s.Items.Schema != nil:
		element, path := elementOf(*s.Items.Schema)
		return element, "[]" + path
	case s.AdditionalProperties != nil && s.AdditionalProperties.Schema != nil:
		element, path := elementOf(*s.AdditionalProperties.Schema)
		return element, ".*" + path
	default:
		return s, ""
	}
}

func typeOf(s schema) string {
	switch {
	case s.Items != nil && s.Items.Schema != nil:
		return "list of " + typeOf(*s.Items.Schema)
	case s.AdditionalProperties != nil && s.AdditionalProperties.Schema != nil:
		return "map of " + typeOf(*s.AdditionalProperties.Schema)
	case s.XIntOrString && s.Pattern != "":
		return "quantity"
	case s.XIntOrString:
		return "integer or string"
	case s.Format == "date-time":
		return "time"
	default:
		return cmp.Or(kubernetesType(s), s.Type, "any")
	}
}

// meaning is a field's description, and what the API server checks of it.
func meaning(s schema) string {
	parts := []string{prose(s.Description)}
	element, _ := elementOf(s)
	if len(element.Enum) > 0 {
		var values []string
		for _, value := range element.Enum {
			values = append(values, code(value))
		}
		parts = append(parts, "One of "+strings.Join(values, ", ")+".")
	}
	if s.Default != nil {
		parts = append(parts, "Default: "+code(*s.Default)+".")
	}
	if s.Minimum != nil {
		parts = append(parts, fmt.Sprintf("At least %.0f.", *s.Minimum))
	}
	if s.Maximum != nil {
		parts = append(parts, fmt.Sprintf("At most %.0f.", *s.Maximum))
	}
	for _, rule := range s.XValidations {
		if rule.Message != "" {
			parts = append(parts, "Rule: "+prose(strings.TrimSuffix(rule.Message, "."))+".")
		}
	}
	return strings.Join(parts, " ")
}

func code(value apiextensionsv1.JSON) string {
	return "`" + cmp.Or(strings.Trim(string(value.Raw), `"`), `""`) + "`"
}

// prose puts a comment on one line, and keeps Markdown from reading it as markup.
func prose(text string) string {
	parts := strings.Split(strings.Join(strings.Fields(text), " "), "`")
	for i := 0; i < len(parts); i += 2 { // The odd parts are code.
		parts[i] = strings.NewReplacer("*", `\*`, "<", `\<`, "](", `]\(`).Replace(parts[i])
	}
	return strings.Join(parts, "`")
}
