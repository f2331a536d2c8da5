package docs_test

import (
	"go/ast"
	"path"
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	// A provider's error code becomes a reason too.
	holdsAReason = regexp.MustCompile(`^([Rr]eason|Code[A-Z])`)
	camelCase    = regexp.MustCompile(`^[A-Z][A-Za-z]+$`)

	// eventMethods take the reasons of Events, which tell what has happened.
	eventMethods = []string{"Normalf", "Warningf", "Record", "RecordNow", "RecordWarning"}
	needNoRemedy = []string{
		"Ready", "AsExpected", "PolicyInForce",
		"Stale",     // The render controller retries at once, and shows nothing.
		"Observing", // An observing host writes no status.
	}
)

// reasonParameters finds the functions that have a parameter named reason, and
// its position. An unexported one is known by its folder too.
func reasonParameters(t *testing.T) map[string]int {
	positions := map[string]int{}
	inspect(t, product, func(file string, node ast.Node) {
		function, ok := node.(*ast.FuncDecl)
		if !ok || slices.Contains(eventMethods, function.Name.Name) || makesAnEvent(function) {
			return
		}
		var names []string
		for _, field := range function.Type.Params.List {
			for _, name := range field.Names {
				names = append(names, name.Name)
			}
		}
		if i := slices.Index(names, "reason"); i >= 0 {
			positions[functionKey(file, function.Name.Name)] = i
		}
	})
	return positions
}

// makesAnEvent reports whether a function hands its reason on to an Event.
func makesAnEvent(function *ast.FuncDecl) bool {
	for node := range ast.Preorder(function) {
		call, ok := node.(*ast.CallExpr)
		if ok && slices.Contains(eventMethods, lastName(call.Fun)) && lastName(call.Args[1]) == "reason" {
			return true
		}
	}
	return false
}

func functionKey(file, name string) string {
	if ast.IsExported(name) {
		return name
	}
	return path.Dir(file) + "." + name
}

// reasons returns each reason that the product can give, and a file that has it.
func reasons(t *testing.T) map[string]string {
	found, parameters := map[string]string{}, reasonParameters(t)
	inspect(t, product, func(file string, node ast.Node) {
		give := func(name string, value ast.Expr) {
			if holdsAReason.MatchString(name) && camelCase.MatchString(literal(value)) {
				found[literal(value)] = file
			}
		}
		switch node := node.(type) {
		case *ast.ValueSpec:
			for i, value := range node.Values {
				give(node.Names[i].Name, value)
			}
		case *ast.AssignStmt:
			for i, value := range node.Rhs {
				give(lastName(node.Lhs[i]), value)
			}
		case *ast.KeyValueExpr:
			give(lastName(node.Key), node.Value)
		case *ast.CallExpr:
			if i, ok := parameters[functionKey(file, lastName(node.Fun))]; ok && i < len(node.Args) {
				give("reason", node.Args[i])
			}
		}
	})
	return found
}

// remedies returns the reasons that a page's tables have a remedy for.
func (p page) remedies() []string {
	var cured []string
	for _, r := range p.rows {
		if r["Remedy"] != "" {
			cured = append(cured, codeIn(r["Reason"]+r["Warning"])...)
		}
	}
	return slices.DeleteFunc(cured, func(code string) bool { return !camelCase.MatchString(code) })
}

func TestEveryReasonHasItsRemedy(t *testing.T) {
	given := reasons(t)
	for _, oneOfEachForm := range []string{"RemovalHeld", "ProviderDown", "NotAWS", "LoginFailed"} {
		require.Contains(t, given, oneOfEachForm)
	}
	cured := slices.Clone(needNoRemedy)
	for _, p := range pages(t) {
		cured = append(cured, p.remedies()...)
	}
	for reason, file := range given {
		assert.True(t, slices.Contains(cured, reason),
			"%s gives the reason %s, which is in no table with the columns Reason and Remedy", file, reason)
	}
}

func TestTheReasonsInTheDocsExist(t *testing.T) {
	inCode := literals(t)
	checkPages(t, func(p page) (faults []string) {
		for _, reason := range p.remedies() {
			if !inCode[reason] {
				faults = append(faults, "nothing gives the reason "+reason)
			}
		}
		return faults
	}, "| Reason | Remedy |\n|---|---|\n| `Paused`, `Becalmed` | Wait |\n")
}
