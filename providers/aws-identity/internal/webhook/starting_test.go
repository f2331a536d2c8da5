package webhook_test

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
)

func openShift(version string) string {
	return `{kind: ClusterVersion, status: {history: [{state: Completed, version: ` + version + `}]}}`
}

func runningWith(annotations string) string {
	return `{kind: Deployment, spec: {template: {metadata: {annotations: {` +
		annotations + `}}, spec: {containers: [{name: w}]}}}}`
}

func TestThePodAsksForAnSCCThatTheClusterHas(t *testing.T) {
	const v2, v3 = "restricted-v2", "restricted-v3"
	const upgrading = `{kind: ClusterVersion, status: {desired: {version: 4.21.0},
		history: [{state: Partial, version: 4.21.0}, {state: Completed, version: 4.20.9},
			{state: Completed, version: 4.14.1}]}}`
	running := func(scc string) string { return runningWith("openshift.io/required-scc: " + scc) }
	for _, c := range []struct{ version, live, want string }{
		{openShift("4.14.9"), `{}`, ""},
		{openShift("4.15.0"), `{}`, v2},
		{openShift("4.19.0-rc.1"), `{}`, v2},
		{openShift("4.20.3"), `{}`, v2},
		{openShift("4.21.0"), `{}`, v3},
		{openShift("5.0.0"), `{}`, v3},
		{upgrading, `{}`, v2},
		{`{kind: ClusterVersion, status: {desired: {version: 4.18.2}}}`, `{}`, v2},
		{`{}`, `{}`, v3},
		{`{}`, running(v2), v2},
		{`{}`, runningWith(""), ""},
		{openShift("4.21.0"), running(v2), v2},
		{openShift("4.20.3"), running(v3), v3},
		{openShift("4.19.7"), running(v3), v2},
		{openShift("4.19.7"), running("privileged"), v2},
	} {
		pod := render(t, `{}`, onAWS, c.version, c.live).deployment().Template
		assert.Equal(t, c.want, pod.Annotations["openshift.io/required-scc"], "%s with %s", c.version, c.live)
		assert.Equal(t, c.want == v3, pod.Spec.HostUsers != nil, "%s with %s", c.version, c.live)
	}
}

func TestAnOlderOpenShiftsImageIsHardenedWithWhatItHas(t *testing.T) {
	const grace = "--service-account-lookup-grace-period=250ms"
	old := render(t, `{hardened: true}`, onAWS, openShift("4.16.0")).container()
	assert.NotContains(t, old.Command, grace)
	assert.NotNil(t, old.ReadinessProbe.TCPSocket)
	assert.Contains(t, render(t, `{hardened: true}`, onAWS, openShift("4.21.0")).container().Command, grace)

	r := render(t, `{tls: {minVersion: VersionTLS12}}`, onAWS, openShift("4.16.0"))
	require.Len(t, r.Warnings, 1)
	assert.Contains(t, r.Warnings[0].Message, "spec.tls")
}

func TestLaterSidecarsGetTheRole(t *testing.T) {
	assert.Equal(t, admissionv1.IfNeededReinvocationPolicy, *render(t, `{}`).entry().ReinvocationPolicy)
	assert.Equal(t, admissionv1.NeverReinvocationPolicy,
		*render(t, `{reinvocationPolicy: Never}`).entry().ReinvocationPolicy)
	assert.Nil(t, render(t, `{}`, onAWS).entry().ReinvocationPolicy)
	assert.NotNil(t, render(t, `{reinvocationPolicy: IfNeeded}`, onAWS).entry().ReinvocationPolicy)
}

func TestScrapeAnnotationsNameTheMetricsPort(t *testing.T) {
	var service corev1.Service
	require.NoError(t, render(t, `{}`).find("Service").Decode(&service))
	assert.Subset(t, service.Annotations,
		map[string]string{"prometheus.io/port": "9999", "prometheus.io/scheme": "http"})
}

// goServes reports whether Go's own server starts with those settings.
func goServes(t *testing.T, minVersion, suite uint16) bool {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	server := &http.Server{TLSConfig: &tls.Config{
		MinVersion: minVersion, CipherSuites: []uint16{suite}, Certificates: []tls.Certificate{{}},
	}}
	return errors.Is(server.ServeTLS(listener, "", ""), net.ErrClosed)
}

func TestCipherListsAreRefusedWhereGoWouldExit(t *testing.T) {
	var outcomes []bool
	versions := map[string]uint16{`""`: 0, "VersionTLS12": tls.VersionTLS12, "VersionTLS13": tls.VersionTLS13}
	for name, version := range versions {
		for _, suite := range tls.CipherSuites() {
			_, err := tryRender(t, "", fmt.Sprintf(`{tls: {minVersion: %s, cipherSuites: [%s]}}`, name, suite.Name))
			assert.Equal(t, goServes(t, version, suite.ID), err == nil, "%s with %s: %v", name, suite.Name, err)
			outcomes = append(outcomes, err == nil)
		}
	}
	assert.True(t, slices.Contains(outcomes, true) && slices.Contains(outcomes, false))

	_, err := tryRender(t, ownImage, `{}`, onAWS, `{kind: APIServer, spec: {tlsAdherence: StrictAllComponents,
		tlsSecurityProfile: {type: Custom,
			custom: {minTLSVersion: VersionTLS12, ciphers: [ECDHE-RSA-AES256-GCM-SHA384]}}}}`)
	assert.ErrorContains(t, err, "the TLS profile of APIServer cluster has neither")
}
