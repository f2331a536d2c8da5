package chart_test

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/orlop-storage/orlop/core/controller"
)

type choice struct {
	values, helmFlags []string
	// flags and settings say the same to `orlop manifests`.
	flags, settings string
}

func choices(t *testing.T) map[string]choice {
	all := strings.Join(builtIn(t), ",")
	program, err := os.ReadFile(pluginFile(t, "bundle"))
	require.NoError(t, err)
	bundle, sum := pluginValues(t, "bundle", pluginFile(t, "bundle")), fmt.Sprintf("%x", sha256.Sum256(program))
	otherSum := strings.Repeat("ab", 32)

	choices := map[string]choice{
		"defaults": {flags: "--providers " + all},
		"ceph's settings": {
			values: []string{`{providers: [ceph, aws-identity], watchNamespaces: [one, "123"], instance: blue,
				crds: {skip: [csi.ceph.io, shares.orlop.dev]},
				settings: {OPERATOR_NAMESPACE: rook, WATCH_NAMESPACE: "one,three,", CSI_RENDER_RBAC: true}}`},
			flags: "--providers ceph,aws-identity --watch-namespaces one,123 --instance blue --skip-crds " +
				"csi.ceph.io,shares.orlop.dev",
			settings: "OPERATOR_NAMESPACE=rook WATCH_NAMESPACE=one,three, CSI_RENDER_RBAC=true",
		},
		"keys left blank, on Windows": {
			values: []string{"\ufeffproviders: [ceph]\r\n" +
				strings.Join(strings.Fields(`plugins settings controllers watchNamespaces instance imagePullSecrets
				imageMirrors caBundle extraArgs agent movers monitoring podLabels podAnnotations tolerations
				tmpVolume extraEnv extraVolumes`), ":\r\n") + ":\r\ncrds:\r\n  skip:\r\n"},
			flags: "--providers ceph",
		},
		"a switch that is off": {
			values: []string{
				`{providers: [ceph], settings: {CSI_RENDER_RBAC: "false"}, controllers: [-share],
					agent: {enabled: true}}`,
			},
			flags: "--providers ceph --controllers=-share --agent", settings: "CSI_RENDER_RBAC=false",
		},
		"a closed network": {
			values: []string{`{providers: [bucket], controllers: ["*", backup, -render], replicas: 1,
				imagePullSecrets: [mirror], caBundle: {configMap: company},
				imageMirrors: {quay.io: example.test/quay}, extraArgs: [--removal-limit, "20"],
				agent: {enabled: true, login: false, namespace: nodes}}`},
			flags: `--providers bucket --controllers=*,backup,-render --replicas 1 --image-pull-secrets mirror
				--ca-bundle company --agent --agent-login=false --agent-namespace nodes --
				--image-mirror=quay.io=example.test/quay --removal-limit 20`,
		},
		"movers": {
			values: []string{`{providers: [bucket], controllers: [backup, restore], movers: {namespace: jobs,
				image: example.test/restic:1, jobs: 2, jobsPerBackend: 1, nodeSelector: {pool: backup},
				imagePullSecrets: [mirror]}}`},
			flags: `--providers bucket --controllers=backup,restore --mover-namespace jobs --
				--mover-image=example.test/restic:1 --mover-jobs=2 --mover-jobs-per-backend=1
				--mover-pod={"imagePullSecrets":[{"name":"mirror"}],"nodeSelector":{"pool":"backup"}}`,
		},
		"an observer": {
			values: []string{
				`{observe: true, instance: blue, controllers: ["*", backup, restore], watchNamespaces: [one]}`,
			},
			flags: "--providers " + all +
				" --observe --instance blue --controllers=*,backup,restore --watch-namespaces one",
		},
		"self-service, of an instance": {
			values: []string{`{providers: [nfs-claims], controllers: ["*", self-service], instance: blue}`},
			flags:  "--providers nfs-claims --controllers=*,self-service --instance blue",
		},
		"a role for CI": {
			values: []string{`{ciRole: true, controllers: ["*", backup, restore], watchNamespaces: [one]}`},
			flags:  "--providers " + all + " --ci-role --controllers=*,backup,restore --watch-namespaces one",
		},
		"a role for CI, with a plugin": {
			values: []string{bundle, `{ciRole: true, providers: [], instance: blue}`},
			flags: "--providers bundle --ci-role --instance blue --plugin-image bundle=example.test/bundle:1" +
				" --plugin-sha256 bundle=" + sum,
		},
		"a plugin": {
			values: []string{
				bundle, `{providers: [ibm-block], watchNamespaces: [one], settings: {BUNDLE_RELEASE: "7"}}`,
			},
			flags: "--providers bundle,ibm-block --watch-namespaces one --plugin-image bundle=example.test/bundle:1 " +
				"--plugin-sha256 bundle=" + sum, settings: "BUNDLE_RELEASE=7",
		},
		"only a plugin, on OpenShift": {
			values: []string{
				bundle, fmt.Sprintf(`{providers: [], plugins: {bundle: {sha256: [%q, %q]}}}`, sum, otherSum),
			},
			helmFlags: []string{"--api-versions", "security.openshift.io/v1"},
			flags: "--providers bundle --assigned-user --plugin-image bundle=example.test/bundle:1 " +
				"--plugin-sha256 bundle=" + sum + " --plugin-sha256 bundle=" + otherSum,
		},
		"a plugin in place of a built-in one": {
			values: []string{
				allPrograms(t).For(t).MustOrlop("provider", "values", pluginFile(t, "azure-blob"), "--image",
					"example.test/fork:1"), "providers: [azure-blob]",
			},
			flags: "--providers azure-blob --plugin-image azure-blob=example.test/fork:1",
		},
	}
	for _, name := range controller.Names() {
		choices["only "+name] = choice{
			values: []string{"{providers: [azure-blob, ibm-block], controllers: [" + name + "]}"},
			flags:  "--providers azure-blob,ibm-block --controllers " + name,
		}
	}
	return choices
}

func TestTheChartAndManifestsGiveTheSameObjects(t *testing.T) {
	t.Parallel()
	for name, c := range choices(t) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cli := allPrograms(t).For(t)
			cli.Environ = append(cli.Environ, strings.Fields(c.settings)...)
			printed := byName(t, cli.MustOrlop(append([]string{
				"manifests", "--namespace", namespace, "--image", hostImage,
			}, strings.Fields(c.flags)...)...))
			delete(printed, "Namespace /"+namespace) // Helm's --create-namespace
			charted := byName(t, mustSucceed(t, template(t, c.helmFlags, c.values...)))

			require.Equal(t, slices.Sorted(maps.Keys(printed)), slices.Sorted(maps.Keys(charted)))
			for key, obj := range printed {
				assert.Equal(t, comparableFields(obj), comparableFields(charted[key]),
					"%s; `make generate` renews the chart's CRDs and rights", key)
			}
		})
	}
}

// comparableFields leaves out what only a deployment tool reads, and what Go's structs add.
func comparableFields(obj *unstructured.Unstructured) map[string]any {
	annotations := obj.GetAnnotations()
	delete(annotations, "helm.sh/resource-policy")
	delete(annotations, "argocd.argoproj.io/sync-options")
	if obj.SetAnnotations(annotations); len(annotations) == 0 {
		obj.SetAnnotations(nil)
	}
	unstructured.RemoveNestedField(obj.Object, "status")
	if strategy, _, _ := unstructured.NestedMap(obj.Object, "spec", "updateStrategy"); len(strategy) == 0 {
		unstructured.RemoveNestedField(obj.Object, "spec", "updateStrategy")
	}
	return obj.Object
}

func TestPodValuesReachThePod(t *testing.T) {
	t.Parallel()
	digest := "sha256:" + strings.Repeat("0", 64)
	objects := byName(t, mustSucceed(t, template(t, nil, `
image: {digest: "`+digest+`"}
crds: {install: false}
serviceAccountAnnotations: {role: storage}
podLabels: {identity: "true", app.kubernetes.io/name: other}
podAnnotations: {note: "a: b"}
podSecurityContext: {fsGroup: 65532}
priorityClassName: high
tolerations: [{key: infra, operator: Exists}]
tmpVolume: {emptyDir: {sizeLimit: 20Gi}}
extraEnv: [{name: HTTPS_PROXY, value: "http://proxy.test"}]
extraVolumes: [{name: vault, persistentVolumeClaim: {claimName: vault}}]
extraVolumeMounts: [{name: vault, mountPath: /var/backups}]
`)))

	var deployment appsv1.Deployment
	require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(
		objects["Deployment storage/orlop"].Object, &deployment, true))
	pod := deployment.Spec.Template
	assert.Subset(t, pod.Labels, deployment.Spec.Selector.MatchLabels)
	assert.Equal(t, "true", pod.Labels["identity"])
	assert.Equal(t, "a: b", pod.Annotations["note"])
	assert.EqualValues(t, 65532, *pod.Spec.SecurityContext.FSGroup)
	assert.True(t, *pod.Spec.SecurityContext.RunAsNonRoot)
	assert.Equal(t, "high", pod.Spec.PriorityClassName)
	assert.Equal(t, "infra", pod.Spec.Tolerations[0].Key)
	assert.Equal(t, "20Gi", pod.Spec.Volumes[0].EmptyDir.SizeLimit.String())
	assert.Equal(t, "vault", pod.Spec.Volumes[1].PersistentVolumeClaim.ClaimName)
	host := pod.Spec.Containers[0]
	assert.Equal(t, hostImage+"@"+digest, host.Image)
	assert.Equal(t, "HTTPS_PROXY", host.Env[0].Name)
	assert.Equal(t, "/var/backups", host.VolumeMounts[1].MountPath)
	assert.Equal(t, "storage", objects["ServiceAccount storage/orlop"].GetAnnotations()["role"])
	assert.NotContains(t, objects, "CustomResourceDefinition /shares.orlop.dev")
}

func TestBadValuesAreRefusedByName(t *testing.T) {
	t.Parallel()
	for values, cause := range map[string]string{
		`image: {repository: ""}`:           "set image.repository",
		`replica: 3`:                        "'replica' not allowed",
		`providers: [cpeh]`:                 `unknown provider "cpeh"; the image has aws-identity,`,
		`providers: []`:                     "name at least one",
		`controllers: [-bakup]`:             `unknown controller "-bakup"`,
		`instance: default`:                 "leave the name empty",
		`settings: {CSI_RENDER_RBCA: true}`: "no chosen provider has the setting CSI_RENDER_RBCA",
		`extraEnv: [{name: CSI_RENDER_RBAC, value: "true"}]`: "put CSI_RENDER_RBAC under settings",
		`extraArgs: [--controllers=backup]`:                  "the chart sets --controllers=backup",
		`imageMirrors: {quay.io: "https://example.test"}`:    "/imageMirrors/quay.io",
		`crds: {skip: [csi.ceph.com]}`:                       "csi.ceph.com is not the name or the group",
		`plugins: {acme: {image: a, sha256: abc}}`:           "/plugins/acme/sha256",
		`plugins: {acme: {image: a, crds: [{kind: Pod}]}}`:   "has a Pod among its crds",
		`monitoring: {alerts: true}`:                         "needs monitoring.serviceMonitor",
	} {
		result := template(t, nil, values)
		assert.NotZero(t, result.Code, values)
		assert.Contains(t, result.Stderr, cause)
	}
	assert.Contains(t, mustSucceed(t, helm(t, "", []string{"lint", "--strict", "host/chart"}, imageValues)),
		"0 chart(s) failed")
}
