package plan

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/core/provider"
)

var ownSecret = provider.SecretRef{Namespace: "ns", Name: "own"}

func request(config, parameters string) provider.PlanVolumeRequest {
	return provider.PlanVolumeRequest{
		Backend: provider.Backend{Name: "main", Config: provider.Config(config), Secret: ownSecret},
		Share:   provider.Share{Name: "census", Parameters: provider.Config(parameters)},
		Tenant:  "ann", PersistentVolume: "census-ann", ReadOnly: true,
	}
}

func TestReaderOfAFolder(t *testing.T) {
	got, err := Volume(request(`{"endpoint": "http://127.0.0.1:10000/acct1"}`,
		`{"container": "census", "subdirectory": "2021/"}`))
	require.NoError(t, err)
	assert.Equal(t, provider.PlanVolumeResponse{Volume: "census", Path: "2021", Mount: provider.Mount{
		Driver: "blob.csi.azure.com", Handle: "census-ann", NodeStageSecret: ownSecret,
		Attributes: map[string]string{"containerName": "census", "protocol": "fuse2"},
		Options:    []string{"-o allow_other", "-o ro", "--subdirectory=2021/"},
	}}, got)
}

func TestMountCredentials(t *testing.T) {
	const split = `{"account": "acct1", "auth": "workloadIdentity",
		"mount": {"secretRef": {"namespace": "ns", "name": "rw"}},
		"readerMount": {"auth": "sas", "secretRef": {"namespace": "ns", "name": "ro"}}}`
	type attributes = map[string]string
	for name, tc := range map[string]struct {
		config string
		writer bool
		secret string
		want   attributes
	}{
		"writer of a split": {config: split, writer: true, secret: "rw", want: attributes{"storageAccount": "acct1"}},
		"reader of a split": {
			config: split, secret: "ro", want: attributes{"storageAccount": "acct1", "AzureStorageAuthType": "SAS"},
		},
		"principal in China": {
			config: `{"cloud": "china", "auth": "servicePrincipal", "clientID": "c", "tenantID": "t"}`, secret: "own",
			want: attributes{
				"AzureStorageAuthType": "SPN", "AzureStorageSPNClientID": "c", "AzureStorageSPNTenantID": "t",
				"storageEndpointSuffix":   "core.chinacloudapi.cn",
				"AzureStorageAADEndpoint": "https://login.chinacloudapi.cn/",
			},
		},
		"managed identity": {
			config: `{"endpoint": "https://acct1.blob.core.windows.net",
				"auth": "managedIdentity", "resourceID": "/r"}`,
			want: attributes{
				"storageAccount": "acct1", "AzureStorageAuthType": "MSI", "AzureStorageIdentityResourceID": "/r",
			},
		},
		"workload identity": {
			config: `{"account": "acct1", "resourceGroup": "rg",
				"mount": {"auth": "workloadIdentity", "clientID": "c", "useToken": true}}`,
			want: attributes{
				"storageAccount": "acct1", "resourceGroup": "rg", "clientID": "c",
				"mountWithWorkloadIdentityToken": "true",
			},
		},
		"own spelling": {
			config: `{"mount": {"auth": "sas", "secretRef": {"namespace": "ns", "name": "m"},
				"attributes": {"azurestorageauthtype": "sas"}}}`,
			secret: "m", want: attributes{"azurestorageauthtype": "sas"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			req := request(tc.config, `{"container": "data", "protocol": "fuse"}`)
			req.ReadOnly = !tc.writer
			got, err := Volume(req)
			require.NoError(t, err)
			tc.want["containerName"] = "data"
			assert.Equal(t, tc.want, got.Mount.Attributes)
			assert.Equal(t, tc.secret, got.Mount.NodeStageSecret.Name)
		})
	}
}

func TestNFSMountsWithoutASecret(t *testing.T) {
	got, err := Volume(request(`{"account": "acct1", "hierarchicalNamespace": true}`,
		`{"container": "data", "protocol": "nfs", "mountOptions": ["nconnect=4"]}`))
	require.NoError(t, err)
	assert.Equal(t, provider.Mount{
		Driver: Driver, Handle: "census-ann", Options: []string{"nconnect=4", "ro"},
		Attributes: map[string]string{"containerName": "data", "protocol": "nfs", "storageAccount": "acct1"},
	}, got.Mount)

	_, err = Volume(request(``, `{"protocol": "nfs"}`))
	assert.ErrorContains(t, err, "config.account")
}

func TestAMountAlwaysNamesItsCredential(t *testing.T) {
	req := request(`{"account": "acct1"}`, `{"container": "data", "existing": true}`)
	req.Backend.Secret = provider.SecretRef{}
	_, err := Volume(req)
	assert.ErrorContains(t, err, "config.mount: is required")
}

func TestBadParametersAreRefused(t *testing.T) {
	bad := map[string][]Parameters{
		"parameters.container": {
			{Container: "Data"}, {Container: "a--b"}, {Container: "ab"}, {Container: "x-{tenant}"},
			{Existing: true}, {Existing: true, Container: "a --tmp-path=/"},
		},
		"parameters.containerNaming": {{ContainerNaming: "other"}, {ContainerNaming: NamingKubeflow}},
		"parameters.protocol":        {{Protocol: "smb"}},
		"parameters.subdirectory": {
			{Subdirectory: "a", Protocol: ProtocolFuse}, {Subdirectory: "a", Protocol: ProtocolNFS},
		},
		"parameters.mountOptions[0]": {
			{MountOptions: []string{"rw"}, Protocol: ProtocolNFS}, {
				MountOptions: []string{"hard,rw"}, Protocol: ProtocolNFS,
			},
		},
	}
	for _, folder := range []string{
		"a --container-name=b", "a\tb", "a\nb", "a\u00a0b", "a\x00", "a,rw", "..", "a/../b", `a\..\b`,
		"//", ".", "{tenant}",
	} {
		bad["parameters.subdirectory"] = append(bad["parameters.subdirectory"], Parameters{Subdirectory: folder})
	}
	for _, option := range []string{
		"", "-o", "allow_other", "-o rw", "-o ro", "-o a,rw", "-o a --tmp-path=/", "-o a\n",
		"--log-level=x --read-only=false",
		"--container-name=b", "--container-names", "--tmp-path=/etc", "--subdirectory=b", "--read-only=false",
		"--config-file=/x", "-o --subdirectory=b",
	} {
		bad["parameters.mountOptions[0]"] = append(bad["parameters.mountOptions[0]"], Parameters{
			MountOptions: []string{option},
		})
	}
	for field, all := range bad {
		for _, parameters := range all {
			encoded, err := json.Marshal(parameters)
			require.NoError(t, err)
			_, err = Volume(request(``, string(encoded)))
			var refusal *provider.Error
			require.ErrorAs(t, err, &refusal, "%s", encoded)
			assert.Equal(t, provider.CodeInvalid, refusal.Code)
			assert.Equal(t, field, refusal.Field, "%s", encoded)
		}
	}
}

func TestOnlyDataOrCredentialMakeAnOldVolumeDifferent(t *testing.T) {
	same, different := provider.VerdictSame, provider.VerdictDifferent
	set := func(key, value string) func(*provider.Mount) {
		return func(m *provider.Mount) { m.Attributes[key] = value }
	}
	for name, tc := range map[string]struct {
		change func(*provider.Mount)
		want   provider.Verdict
	}{
		"extra attribute":   {set("AzureStorageAADEndpoint", "https://login.microsoftonline.com"), same},
		"resource group":    {set("resourceGroup", "old"), same},
		"auth type's case":  {set("AzureStorageAuthType", "spn"), same},
		"default server":    {set("server", "acct1.blob.core.windows.net"), same},
		"account by Secret": {func(m *provider.Mount) { delete(m.Attributes, "storageAccount") }, same},
		"options and handle": {
			func(m *provider.Mount) { m.Handle, m.Options = "old", []string{"--subdirectory=/a/"} }, same,
		},
		"key's case": {func(m *provider.Mount) {
			delete(m.Attributes, "AzureStorageSPNClientID")
			m.Attributes["AzureStorageSPNClientId"] = "C"
		}, same},
		"container":    {set("containerName", "other"), different},
		"its case":     {set("containerName", "Data"), different},
		"account":      {set("storageAccount", "other"), different},
		"cloud":        {set("storageEndpointSuffix", "core.chinacloudapi.cn"), different},
		"client":       {set("AzureStorageSPNClientID", "other"), different},
		"auth type":    {set("AzureStorageAuthType", "Key"), different},
		"no fuse2":     {set("protocol", "fuse"), different},
		"other folder": {func(m *provider.Mount) { m.Options = []string{"--subdirectory=b"} }, different},
		"no folder":    {func(m *provider.Mount) { m.Options = nil }, different},
		"secret":       {func(m *provider.Mount) { m.NodeStageSecret.Name = "other" }, different},
		"driver":       {func(m *provider.Mount) { m.Driver = "file.csi.azure.com" }, different},
	} {
		t.Run(name, func(t *testing.T) {
			req := request(`{"account": "acct1", "auth": "servicePrincipal", "clientID": "c"}`,
				`{"container": "data", "subdirectory": "a"}`)
			old, err := Volume(req)
			require.NoError(t, err)
			tc.change(&old.Mount)
			req.Current = &old.Mount
			got, err := Volume(req)
			require.NoError(t, err)
			assert.Equal(t, tc.want, got.Current)
		})
	}
}
