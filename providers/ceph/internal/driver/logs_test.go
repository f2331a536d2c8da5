package driver_test

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/orlop-storage/orlop/core/provider"
)

func logrotateDirectives(t *testing.T, rotation string) []string {
	r := renderDriver(t, rbd, "log: {rotation: {"+rotation+"}}")
	mounted := r.node(rbd).volume("log-rotate-dir").ConfigMap.Name
	lines := strings.Split(strings.TrimSpace(decoded[corev1.ConfigMap](r, "ConfigMap", mounted).Data["csi"]), "\n")
	require.Equal(t, []string{"/csi-logs/*.log {", "}"}, []string{lines[0], lines[len(lines)-1]})
	return each(lines[1:len(lines)-1], strings.TrimSpace)
}

func TestEitherRotationFieldIsEnough(t *testing.T) {
	fixed := []string{"missingok", "notifempty", "compress", "copytruncate"}
	assert.ElementsMatch(t, append(fixed, "rotate 7", "hourly"),
		logrotateDirectives(t, "periodicity: hourly, maxLogSize: '0'"))
	assert.ElementsMatch(t, append(fixed, "rotate 2", "maxsize 20k"),
		logrotateDirectives(t, "maxLogSize: 20k, maxFiles: 2"))
}

func TestSizesThatLogrotateReads(t *testing.T) {
	for given, want := range map[string]string{
		"30M": "30M", "2G": "2G", "1.5G": "1500M", "4096": "4096",
		"1Gi": "1073741824", "10Mi": "10485760", "1T": "1000000000000", "'5e6'": "5000000",
	} {
		assert.Contains(t, logrotateDirectives(t, "maxLogSize: "+given), "maxsize "+want)
	}
}

func TestUsersTextStaysOutOfTheRotator(t *testing.T) {
	const path = "/logs/$(x) `y`; z\n}"
	r := renderDriver(t, rbd, "log: {rotation: {periodicity: daily, logHostPath: "+toJSON(t, path)+"}}")
	plain := renderDriver(t, rbd, "log: {rotation: {periodicity: daily}}")
	assert.Equal(t, path+"/"+rbd+"-nodeplugin", r.node(rbd).volume("logs-dir").HostPath.Path)
	assert.Equal(t, plain.node(rbd).Containers, r.node(rbd).Containers)
	assert.Equal(t, plain.Find("ConfigMap", rbd+"-logrotate-config"), r.Find("ConfigMap", rbd+"-logrotate-config"))

	for _, rotation := range []string{
		`periodicity: "daily\npostrotate"`, "periodicity: daily, maxFiles: -2", "maxLogSize: -1M", "maxLogSize: 100E",
	} {
		_, err := newWorld(t).try(driver(rbd, "log: {rotation: {"+rotation+"}}"))
		assert.Equal(t, provider.CodeInvalid, provider.CodeOf(err))
		assert.ErrorContains(t, err, "spec.log.rotation.")
	}
}

func TestPrivilegedAppliesOnlyToLogWriters(t *testing.T) {
	secured := func(spec string) (names []string) {
		for _, c := range renderDriver(t, rbd, "deployCsiAddons: true, liveness: {metricsPort: 9500}, "+spec).
			controller(rbd).Containers {
			if c.SecurityContext != nil {
				assert.False(t, *c.SecurityContext.Privileged)
				names = append(names, c.Name)
			}
		}
		return names
	}
	const rotation, unprivileged = "log: {rotation: {periodicity: daily}}", "controllerPlugin: {privileged: false}"
	assert.Empty(t, secured(rotation))
	assert.Empty(t, secured(unprivileged))
	assert.Equal(t, []string{"csi-rbdplugin", "csi-addons", "log-rotator"}, secured(rotation+", "+unprivileged))
}

func TestRotatorLoopsUntilItIsStopped(t *testing.T) {
	bin := t.TempDir()
	for _, name := range []string{"logrotate", "sleep"} {
		require.NoError(t, os.WriteFile(filepath.Join(bin, name),
			[]byte("#!/bin/sh\necho "+name+` "$@"; exit 1`), 0o700))
	}
	command := renderDriver(t, rbd, "log: {rotation: {periodicity: daily}}").node(rbd).container("log-rotator").Command
	shell := exec.CommandContext(t.Context(), command[0], command[1:]...)
	shell.Env = []string{"PATH=" + bin}
	stdout, err := shell.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, shell.Start())

	lines := bufio.NewScanner(stdout)
	for range 2 {
		for _, want := range []string{"logrotate --verbose /logrotate-config/csi", "sleep 15m"} {
			require.True(t, lines.Scan())
			assert.Equal(t, want, lines.Text())
		}
	}
	require.NoError(t, shell.Process.Signal(syscall.SIGTERM))
	assert.NoError(t, shell.Wait())
}
