package providertest

import (
	"cmp"
	"reflect"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/orlop-storage/orlop/core/internal/source/rendering"
	"github.com/orlop-storage/orlop/core/provider"
)

func providerSuite() suite {
	return suite{"Provider", []check{
		{"its description is complete", checkDescription},
		{"it declares its kinds in full", checkKinds},
		{"Configure may be repeated", checkConfigure},
		{"Describe is deterministic", checkDescribeIsPure},
	}}
}

// secrecySuite runs last, on all the output that the other suites recorded.
func secrecySuite() suite {
	return suite{"Provider", []check{
		{"no credential appears in errors or notices", func(t *checkRun) { t.requireNoSecret(t.output.String()) }},
	}}
}

func processSuite(log string, down error, restarts int) suite {
	return suite{"Plugin", []check{
		{"no credential appears in the log", func(t *checkRun) { t.requireNoSecret(log) }},
		{"the process stays up", func(t *checkRun) {
			t.stopIf(down)
			t.require(restarts == 0, "it was restarted %d times", restarts)
		}},
	}}
}

func checkDescription(t *checkRun) {
	d := must(t, t.provider.Describe, provider.DescribeRequest{})
	t.description = d
	t.require(len(validation.IsDNS1123Label(d.Name)) == 0, "the name %q is not a DNS label", d.Name)
	t.require(d.Version != "" && d.Summary != "", "Version and Summary must be set")
	t.require(len(d.Serves) > 0, "Serves is empty")
	for _, capability := range d.Serves {
		known := slices.ContainsFunc(suites(), func(s suite) bool { return s.name == string(capability) })
		t.require(known, "Serves has %q, which is no interface", capability)
	}
	for _, capability := range t.fixture.Only {
		t.require(d.Can(capability), "the %s suite was asked for, but Serves is %v", capability, d.Serves)
	}
	t.require(d.Can(provider.ServesDrivers) == (len(d.Sources) > 0),
		"a provider has Sources if it is a DriverRenderer, and only then")
	t.require(d.Can(provider.ServesHosts) == (len(d.CSIDrivers) > 0),
		"a provider has CSIDrivers if it is a HostDefiner, and only then")
}

func checkKinds(t *checkRun) {
	for _, kind := range slices.Concat(rendering.Readable(t.description), t.description.Tenants) {
		complete := kind.APIVersion != "" && kind.Kind != "" && kind.Resource != "" &&
			kind.Resource == strings.ToLower(kind.Resource)
		t.require(complete, "the kind %+v needs an APIVersion, a Kind and a lower-case Resource", kind)
	}
	for i, object := range t.description.CRDs {
		var crd struct {
			metav1.TypeMeta `json:",inline"`
			Spec            struct {
				Group string `json:"group"`
				Scope string `json:"scope"`
				Names struct {
					Kind   string `json:"kind"`
					Plural string `json:"plural"`
				} `json:"names"`
			} `json:"spec"`
		}
		t.require(object.Decode(&crd) == nil && crd.Kind == "CustomResourceDefinition",
			"CRDs[%d] is not a CustomResourceDefinition as JSON", i)
		for _, kind := range rendering.Readable(t.description) {
			if kind.Group() == crd.Spec.Group && kind.Kind == crd.Spec.Names.Kind {
				agrees := kind.Resource == crd.Spec.Names.Plural && kind.ClusterScoped == (crd.Spec.Scope == "Cluster")
				t.require(agrees, "the kind %+v has another plural or scope than its CRD", kind)
			}
		}
	}
}

func checkConfigure(t *checkRun) {
	t.operatorNamespace = t.fixture.Namespace
	if _, ok := t.provider.(provider.Configurer); !ok && len(t.description.Settings) == 0 {
		return
	}
	req := provider.ConfigureRequest{Namespace: t.fixture.Namespace, Settings: map[string]string{}}
	for _, setting := range t.description.Settings {
		if value, set := t.fixture.Settings[setting.Name]; set {
			req.Settings[setting.Name] = value
		}
	}
	configure := as[provider.Configurer](t).Configure
	first, second := must(t, configure, req), must(t, configure, req)
	t.require(reflect.DeepEqual(first, second), "Configure gave different answers to the same request: %s",
		difference(first, second))
	t.operatorNamespace = cmp.Or(first.OperatorNamespace, t.fixture.Namespace)
	t.configuredWrites = first.Writes
}

func checkDescribeIsPure(t *checkRun) {
	describe := func() any { return must(t, t.provider.Describe, provider.DescribeRequest{}) }
	t.requireSame("Describe", describe)
	now := describe()
	t.require(reflect.DeepEqual(t.description, now), "Configure changed the description: %s",
		difference(t.description, now))
}

func (t *checkRun) requireNoSecret(text string) {
	for line := range strings.Lines(text) {
		t.require(t.redact(line) == line, "a credential appears in this line: %s", strings.TrimSpace(line))
	}
	t.require(t.redact(text) == text, "a credential of several lines appears")
}

// redact takes every credential of the fixture out of text, plain or quoted.
func (s *testedProvider) redact(text string) string {
	all := []provider.Credentials{
		s.fixture.Backend.Credentials, s.fixture.ArchiveBackend.Credentials, s.fixture.WrongCredentials,
	}
	for _, secret := range s.fixture.Host.Secrets {
		all = append(all, secret.Credentials)
	}
	for _, object := range s.fixture.Objects {
		var meta metav1.TypeMeta
		if object.Decode(&meta) == nil && meta.APIVersion == "v1" && meta.Kind == "Secret" {
			secret, _ := decodeSecret(object)
			all = append(all, secret.Credentials)
		}
	}
	for _, credentials := range all {
		quoted := provider.Credentials{}
		for key, value := range credentials {
			quoted[key] = strings.Trim(strconv.Quote(value), `"`)
		}
		text = quoted.Redact(credentials.Redact(text))
	}
	return text
}
