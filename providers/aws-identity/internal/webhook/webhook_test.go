package webhook_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/orlop-storage/orlop/core/provider"
	awsidentity "github.com/orlop-storage/orlop/providers/aws-identity"
)

const (
	onAWS     = `{kind: Infrastructure, status: {platformStatus: {type: AWS, aws: {region: ap-south-1}}}}`
	ownImage  = "registry.test/webhook:4.20"
	awsImage  = "public.ecr.aws/eks/amazon-eks-pod-identity-webhook"
	webhookCA = "bundle from Orlop"
)

func object(t *testing.T, text string) provider.Object {
	t.Helper()
	data, err := yaml.YAMLToJSON([]byte(text))
	require.NoError(t, err)
	return data
}

func kindOf(t *testing.T, o provider.Object) string {
	t.Helper()
	var meta metav1.TypeMeta
	require.NoError(t, o.Decode(&meta))
	return meta.Kind
}

func source(t *testing.T, spec string) provider.Object {
	t.Helper()
	return object(t,
		`{apiVersion: aws.orlop.dev/v1alpha1, kind: PodIdentityWebhook, metadata: {name: w, namespace: iam}, spec: `+
			spec+`}`)
}

// tryRender answers each need with the cluster's objects of that kind.
func tryRender(t *testing.T, defaultImage, spec string, cluster ...string) (result, error) {
	t.Helper()
	p := awsidentity.New()
	_, err := p.Configure(t.Context(), provider.ConfigureRequest{
		Settings: map[string]string{"AWS_POD_IDENTITY_WEBHOOK_IMAGE": defaultImage},
	})
	require.NoError(t, err)
	req := provider.RenderRequest{Source: source(t, spec)}
	for range 8 {
		resp, err := p.Render(t.Context(), req)
		if err != nil || len(resp.Needs) == len(req.Inputs) && (resp.Certificate == nil || req.Certificate != nil) {
			return result{t, resp}, err
		}
		req.Inputs = nil
		for _, need := range resp.Needs {
			input := provider.Input{Need: need}
			for _, text := range cluster {
				if o := object(t, text); kindOf(t, o) == need.Kind.Kind {
					input.Objects, input.Count = append(input.Objects, o), input.Count+1
				}
			}
			req.Inputs = append(req.Inputs, input)
		}
		if resp.Certificate != nil {
			req.Certificate = &provider.Certificate{CABundle: []byte(webhookCA)}
		}
	}
	require.FailNow(t, "Render keeps asking for inputs")
	return result{}, nil
}

func render(t *testing.T, spec string, cluster ...string) result {
	t.Helper()
	r, err := tryRender(t, ownImage, spec, cluster...)
	require.NoError(t, err)
	return r
}

type result struct {
	t *testing.T
	provider.RenderResponse
}

func (r result) kinds(absent bool) []string {
	var kinds []string
	for _, o := range r.Objects {
		if o.Absent == absent {
			kinds = append(kinds, kindOf(r.t, o.Object))
		}
	}
	return kinds
}

func (r result) find(kind string) provider.Object {
	i := slices.IndexFunc(r.Objects, func(o provider.Rendered) bool { return kindOf(r.t, o.Object) == kind })
	require.GreaterOrEqual(r.t, i, 0, "no %s", kind)
	return r.Objects[i].Object
}

func (r result) deployment() appsv1.DeploymentSpec {
	var deployment appsv1.Deployment
	require.NoError(r.t, r.find("Deployment").Decode(&deployment))
	return deployment.Spec
}

func (r result) container() corev1.Container { return r.deployment().Template.Spec.Containers[0] }

func (r result) entry() admissionv1.MutatingWebhook {
	var configuration admissionv1.MutatingWebhookConfiguration
	require.NoError(r.t, r.find("MutatingWebhookConfiguration").Decode(&configuration))
	require.Len(r.t, configuration.Webhooks, 1)
	return configuration.Webhooks[0]
}

func TestPlainKubernetesWorksWithAnEmptySpec(t *testing.T) {
	r := render(t, `{}`)
	assert.Equal(t, []string{
		"ServiceAccount", "ClusterRole", "ClusterRoleBinding", "Service", "Deployment", "PodDisruptionBudget",
		"MutatingWebhookConfiguration",
	}, r.kinds(false))
	assert.Equal(t, []string{"pod-identity-webhook.iam.svc"}, r.Certificate.DNSNames)
	assert.Equal(t, webhookCA, string(r.entry().ClientConfig.CABundle))
	assert.Equal(t, []string{"v1beta1"}, r.entry().AdmissionReviewVersions)

	pod := r.deployment().Template
	assert.Equal(t, r.Certificate.SecretName, pod.Spec.Volumes[0].Secret.SecretName)
	assert.NotEmpty(t, pod.Spec.TopologySpreadConstraints)
	assert.NotZero(t, *pod.Spec.SecurityContext.RunAsUser)
	assert.Contains(t, pod.Labels, r.entry().ObjectSelector.MatchExpressions[0].Key,
		"the webhook must not wait for itself")
	assert.Equal(t, awsImage+":v0.6.17", r.container().Image)
	assert.Equal(t, "/webhook", r.container().Command[0])
	assert.Subset(t, r.container().Command, []string{
		"--in-cluster=false", "--service-account-lookup-grace-period=250ms",
	})
	assert.Equal(t, corev1.URISchemeHTTPS, r.container().ReadinessProbe.HTTPGet.Scheme)
}

func TestOpenShiftGetsItsOwnLayoutUnlessHardened(t *testing.T) {
	r := render(t, `{}`, onAWS)
	assert.Len(t, r.kinds(false), 9)
	assert.Nil(t, r.Certificate)
	assert.Equal(t, ownImage, r.container().Image)
	assert.Equal(t, []string{
		"/usr/bin/aws-pod-identity-webhook", "--aws-default-region=ap-south-1",
	}, r.container().Command[:2])
	assert.Nil(t, r.container().ReadinessProbe)

	r = render(t, `{hardened: true}`, onAWS)
	assert.Equal(t, []string{"Role", "RoleBinding"}, r.kinds(true))
	assert.NotNil(t, r.container().ReadinessProbe)

	r = render(t, `{}`, `{kind: Infrastructure, status: {platform: AWS}}`)
	assert.Contains(t, r.container().Command, "--aws-default-region=us-east-1")
}

func TestNothingIsInstalledWhereTheWebhookDoesNotBelong(t *testing.T) {
	for reason, status := range map[string]string{
		"NotAWS":               `{platform: AWS, platformStatus: {type: GCP}}`,
		"ExternalControlPlane": `{platform: AWS, controlPlaneTopology: External}`,
	} {
		r := render(t, `{}`, `{kind: Infrastructure, status: `+status+`}`)
		assert.Empty(t, r.Objects)
		require.Len(t, r.Warnings, 1)
		assert.Equal(t, reason, r.Warnings[0].Reason)
	}
}

func TestOneReplicaHasNoBudget(t *testing.T) {
	for name, r := range map[string]result{
		"topology": render(t, `{}`,
			`{kind: Infrastructure, status: {platform: AWS, infrastructureTopology: SingleReplica}}`),
		"one node": render(t, `{}`, `{kind: Node}`),
		"asked":    render(t, `{replicas: 1}`),
	} {
		assert.EqualValues(t, 1, *r.deployment().Replicas, name)
		assert.Contains(t, r.kinds(true), "PodDisruptionBudget", name)
	}
}

func TestAnInjectedBundleIsCarriedOver(t *testing.T) {
	const old = `{name: pod-identity-webhook.amazonaws.com, clientConfig: {caBundle: b2xk}}`
	for want, entries := range map[string]string{
		"old": old + `, {name: pod-identity-webhook.aws.mutate.io}`,
		"new": old + `, {name: pod-identity-webhook.aws.mutate.io, clientConfig: {caBundle: bmV3}}`,
	} {
		r := render(t, `{}`, onAWS, `{kind: MutatingWebhookConfiguration, webhooks: [`+entries+`]}`)
		assert.Equal(t, want, string(r.entry().ClientConfig.CABundle))
	}
}

func TestFailWaitsForAWebhookThatAnswers(t *testing.T) {
	const spec = `{failurePolicy: Fail, excludeNamespaces: [cni]}`
	r := render(t, spec)
	assert.Equal(t, admissionv1.Ignore, *r.entry().FailurePolicy)
	assert.Len(t, r.Warnings, 1)

	r = render(t, spec, `{kind: Deployment, status: {readyReplicas: 1}}`)
	assert.Equal(t, admissionv1.Fail, *r.entry().FailurePolicy)
	assert.Equal(t, []string{"cni", "iam", "kube-system"}, r.entry().NamespaceSelector.MatchExpressions[0].Values)

	r = render(t, spec, `{kind: MutatingWebhookConfiguration, webhooks: [{failurePolicy: Fail}]}`)
	assert.Equal(t, admissionv1.Fail, *r.entry().FailurePolicy, "an outage must not open the gate")
}

func TestTLSProfileIsFollowedOnlyWhenItBinds(t *testing.T) {
	last := func(spec string) []string {
		command := render(t, `{}`, onAWS, `{kind: APIServer, spec: `+spec+`}`).container().Command
		return command[slices.Index(command, "--logtostderr")+1:]
	}
	assert.Empty(t, last(`{tlsSecurityProfile: {type: Modern}}`))
	assert.Empty(t, last(`{tlsAdherence: LegacyAdheringComponentsOnly, tlsSecurityProfile: {type: Modern}}`))
	assert.Contains(t, last(`{tlsAdherence: StrictAllComponents}`), "--tls-min-version=VersionTLS12")
	assert.Equal(t,
		[]string{"--tls-min-version=VersionTLS11", "--tls-cipher-suites=TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256"},
		last(`{tlsAdherence: StrictAllComponents, tlsSecurityProfile: {type: Custom, custom: {
			minTLSVersion: VersionTLS11, ciphers: [DHE-RSA-AES128-GCM-SHA256, ECDHE-RSA-AES128-GCM-SHA256]}}}`))
}

func TestAnOldImageGetsOnlyTheFlagsThatItHas(t *testing.T) {
	r := render(t, `{image: "mirror.test:5000/eks/amazon-eks-pod-identity-webhook:v0.5.2"}`)
	assert.Equal(t, "--logtostderr", r.container().Command[len(r.container().Command)-1])
	assert.EqualValues(t, 9999, r.container().ReadinessProbe.HTTPGet.Port.IntVal)
	assert.Len(t, r.Warnings, 1)
}

func TestUsersSettingsReachThePod(t *testing.T) {
	r := render(t,
		`{tokenAudience: "$(HOME)", regionalSTS: true, tokenExpirationSeconds: 900, nodeSelector: {pool: infra},
		tolerations: [{operator: Exists}], resources: {limits: {memory: 64Mi}},
		imagePullSecrets: [{name: pull}, {}, {name: pull}]}`)
	assert.Subset(t, r.container().Command, []string{
		"--token-audience=$$(HOME)", "--sts-regional-endpoint=true", "--token-expiration=900",
	})
	assert.Equal(t, "64Mi", new(r.container().Resources.Limits["memory"]).String())
	pod := r.deployment().Template.Spec
	assert.Equal(t, map[string]string{"pool": "infra"}, pod.NodeSelector)
	assert.Equal(t, []corev1.Toleration{{Operator: "Exists"}}, pod.Tolerations)
	assert.Equal(t, []corev1.LocalObjectReference{{Name: "pull"}}, pod.ImagePullSecrets)
}

func TestCertManager(t *testing.T) {
	r := render(t, `{certificate: {certManager: {}}}`)
	assert.Nil(t, r.Certificate)
	assert.Contains(t, string(r.find("Issuer")), `"selfSigned":{}`)
	assert.Contains(t, string(r.find("Certificate")),
		`"secretName":"`+r.deployment().Template.Spec.Volumes[0].Secret.SecretName+`"`)
	assert.Contains(t, string(r.find("MutatingWebhookConfiguration")),
		`"cert-manager.io/inject-ca-from":"iam/pod-identity-webhook"`)

	r = render(t, `{certificate: {certManager: {issuerRef: {name: corp, kind: ClusterIssuer}}}}`)
	assert.NotContains(t, r.kinds(false), "Issuer")
	assert.Contains(t, string(r.find("Certificate")), `"issuerRef":{"name":"corp","kind":"ClusterIssuer"}`)
}

// tlsSecret returns a Secret whose tls.crt also holds the key, and its certificate.
func tlsSecret(t *testing.T, dnsName string) (secret string, certificate []byte) {
	t.Helper()
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	template := &x509.Certificate{SerialNumber: big.NewInt(1), DNSNames: []string{dnsName}}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	require.NoError(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	require.NoError(t, err)
	certificate = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	both := base64.StdEncoding.EncodeToString(slices.Concat(certificate,
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	return fmt.Sprintf(`{kind: Secret, data: {tls.crt: %q, tls.key: %q}}`, both, both), certificate
}

func TestAGivenSecretPublishesOnlyItsCertificate(t *testing.T) {
	secret, certificate := tlsSecret(t, "pod-identity-webhook.iam.svc")
	r := render(t, `{certificate: {secretName: mine}}`, secret)
	assert.Equal(t, certificate, r.entry().ClientConfig.CABundle)
	assert.Equal(t, "mine", r.deployment().Template.Spec.Volumes[0].Secret.SecretName)
}

func withCA(secret string, authority []byte) string {
	return strings.Replace(secret, "data: {", "data: {ca.crt: "+base64.StdEncoding.EncodeToString(authority)+", ", 1)
}

func TestAGivenCAMustVouchForTheCertificate(t *testing.T) {
	const spec = `{certificate: {secretName: mine}}`
	secret, certificate := tlsSecret(t, "pod-identity-webhook.iam.svc")
	_, stranger := tlsSecret(t, "other.test")
	both := slices.Concat(stranger, certificate)
	assert.Equal(t, both, render(t, spec, withCA(secret, both)).entry().ClientConfig.CABundle)

	_, err := tryRender(t, "", spec, withCA(secret, stranger))
	assert.ErrorContains(t, err, "ca.crt holds no PEM certificate that signed tls.crt")
}

func TestAWebhookThatRunsElsewhereIsNotTakenOver(t *testing.T) {
	for target, cause := range map[string]string{
		`url: "https://127.0.0.1:23443/mutate"`: "outside the cluster",
		`service: {namespace: default}`:         "in namespace default",
	} {
		configuration := `kind: MutatingWebhookConfiguration, webhooks: [{clientConfig: {` + target + `}}]`
		_, err := tryRender(t, "", `{}`, `{`+configuration+`}`)
		require.ErrorContains(t, err, cause)
		assert.Equal(t, provider.CodeConflict, provider.CodeOf(err))

		edited := `{metadata: {annotations: {orlop.dev/owned-by: PodIdentityWebhook.aws.orlop.dev/iam/w}}, ` +
			configuration + `}`
		assert.Equal(t, "iam", render(t, `{}`, edited).entry().ClientConfig.Service.Namespace,
			"in our own, it is drift")
	}
}

func TestBadInputIsRefusedWithItsCause(t *testing.T) {
	misnamed, _ := tlsSecret(t, "other.test")
	const given = `{certificate: {secretName: mine}}`
	for _, c := range []struct{ spec, cluster, cause string }{
		{`{}`, onAWS, "AWS_POD_IDENTITY_WEBHOOK_IMAGE"},
		{`{image: x}`, `{kind: Infrastructure}`, "status.platform"},
		{given, `{}`, "iam/mine does not exist"},
		{given, `{kind: Secret}`, "not a key pair"},
		{given, misnamed, "not pod-identity-webhook.iam.svc"},
		{`{tls: {cipherSuites: [AES128-SHA]}}`, `{}`, "cipherSuites[0]"},
		{`{image: "` + awsImage + `:v0.6.0", tls: {minVersion: VersionTLS13}}`, `{}`, "v0.6.13"},
		{`{tokenExpirationSeconds: 4294967297}`, `{}`, "spec.tokenExpirationSeconds"},
		{`{resources: {requests: {cpu: 2}, limits: {cpu: 1}}}`, `{}`, "above the limit"},
		{`{image: "` + awsImage + `:v0.3.0"}`, `{}`, "v0.4.0"},
	} {
		_, err := tryRender(t, "", c.spec, c.cluster)
		require.ErrorContains(t, err, c.cause)
		assert.Equal(t, provider.CodeInvalid, provider.CodeOf(err), c.cause)
	}
}
