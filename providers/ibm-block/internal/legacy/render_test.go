package legacy_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/providers/ibm-block/internal/inputtest"
	"github.com/orlop-storage/orlop/providers/ibm-block/internal/legacy"
)

func render(t *testing.T, source string, others ...string) (provider.RenderResponse, error) {
	req := provider.RenderRequest{Source: inputtest.Object(t, source)}
	first, err := legacy.Render(req)
	require.NoError(t, err)
	req.Inputs = inputtest.Answer(t, first.Needs, append(others, source))
	return legacy.Render(req)
}

func assertPolicy(t *testing.T, resp provider.RenderResponse, name, spec string) {
	t.Helper()
	require.Len(t, resp.Objects, 1)
	want := fmt.Sprintf("{apiVersion: orlop.dev/v1alpha1, kind: HostPolicy, metadata: {name: %s}, spec: {provider: "+
		"ibm-block, %s}}", name, spec)
	assert.JSONEq(t, string(inputtest.Object(t, want)), string(resp.Objects[0].Object))
}

type definer struct{ fields, configMap, annotation string }

func (d definer) render(t *testing.T) (provider.RenderResponse, error) {
	return render(t,
		fmt.Sprintf("{kind: HostDefiner, metadata: {namespace: ibm, name: h, annotations: "+
			"{ibm-block.orlop.dev/config: %q}}, spec: {hostDefiner: {%s}}}", d.annotation, d.fields),
		fmt.Sprintf("{kind: ConfigMap, metadata: {namespace: ibm, name: ibm-csi-hostdefiner-config}, data: {%s}}",
			d.configMap))
}

func TestRenderHostDefiner(t *testing.T) {
	const full = "prefix: prod, connectivityType: nvme, allowDelete: false, dynamicNodeLabeling: true, portSet: ps"
	for source, want := range map[definer]string{
		{}: "departedNodes: Undefine, config: {nodes: labelled}",
		{fields: full}: "prefix: prod, connectivity: nvmeofc, departedNodes: Keep, config: {nodes: " +
			"withDriver, portSet: ps}",
		{
			fields:    full,
			configMap: `prefix: "", connectivityType: "FC\r\n", allowDelete: "True", dynamicNodeLabeling: "false"`,
		}: "prefix: prod, connectivity: fc, departedNodes: Undefine, config: {nodes: labelled, portSet: ps}",
		{
			annotation: "takeOver: true\r\nport: 8443\r\n",
		}: "departedNodes: Undefine, config: {nodes: labelled, takeOver: true, port: 8443}",
		{
			annotation: `{"nodes": "all"}`,
		}: "departedNodes: Undefine, config: {nodes: all}",
	} {
		resp, err := source.render(t)
		require.NoError(t, err)
		assertPolicy(t, resp, "hostdefiner.ibm.h", "mode: Eager, "+want)
	}
}

func TestRenderNamesWhereABadSettingIs(t *testing.T) {
	for source, want := range map[definer]string{
		{fields: "connectivityType: sas"}: `spec.hostDefiner.connectivityType: "sas" is not`,
		{fields: "prefix: 1st"}:           `spec.hostDefiner.prefix: "1st" must`,
		{
			configMap: "allowDelete: perhaps",
		}: `key allowDelete of ConfigMap ibm-csi-hostdefiner-config: "perhaps" is neither`,
		{annotation: "takeover: true"}:  `annotations[ibm-block.orlop.dev/config]: config: unknown field "takeover"`,
		{annotation: "fingerprint: AB"}: "config.fingerprint",
	} {
		resp, err := source.render(t)
		assert.ErrorContains(t, err, want)
		assert.Equal(t, provider.CodeInvalid, provider.CodeOf(err))
		assert.NotEmpty(t, resp.Needs, "the ConfigMap stays watched")
	}
}

func TestRenderConfig(t *testing.T) {
	config := func(name string, defineHost bool) string {
		return fmt.Sprintf("{kind: Config, metadata: {namespace: ibm, name: %s}, spec: {defineHost: %t}}",
			name, defineHost)
	}
	resp, err := render(t, config("a", true), config("b", false))
	require.NoError(t, err)
	assertPolicy(t, resp, "config.ibm.a", "mode: OnAttach, login: true")

	resp, err = render(t, config("a", false))
	require.NoError(t, err)
	assert.Empty(t, resp.Objects)

	resp, err = render(t, config("b", true), config("a", false))
	require.NoError(t, err)
	assert.Empty(t, resp.Objects)
	require.Len(t, resp.Warnings, 1)
	assert.Contains(t, resp.Warnings[0].Message, "Config a is listed before it")
}
