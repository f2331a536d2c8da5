package kubeflow

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/orlop-storage/orlop/providers/azure-blob/api/v1alpha1"
	"github.com/orlop-storage/orlop/providers/azure-blob/internal/config"
	"github.com/orlop-storage/orlop/providers/azure-blob/internal/legacy"
	"github.com/orlop-storage/orlop/providers/azure-blob/internal/plan"
)

var defaultShared = v1alpha1.Reference{Namespace: "daaas-system", Name: "fdi-aaw-configuration"}

// zone is a key of the shared ConfigMap, and the account that it stands for.
type zone struct{ classification, side string }

// zones are in order of precedence.
var zones = []zone{
	{unclassified, "internal"}, {protectedB, "internal"}, {protectedB, "external"}, {unclassified, "external"},
}

func (z zone) name() string { return "fdi-" + z.classification + "-" + z.side }
func (z zone) key() string  { return z.name() + ".json" }

func (z zone) variable(suffix string) string {
	if z.classification == unclassified {
		return "BLOB_CSI_FDI_UNCLASS_" + suffix
	}
	return "BLOB_CSI_FDI_PROTECTED_B_" + suffix
}

// readShared adds the buckets that Profiles are granted by name.
func (s *site) readShared() {
	from := *cmp.Or(s.source.Spec.SharedFrom, &defaultShared)
	data, found := s.data(ConfigMapKind, from)
	if !found {
		s.problem(v1alpha1.ReasonInputMissing, "ConfigMap %s/%s does not exist; shared volumes stay as they are",
			from.Namespace, from.Name)
	}
	env, complete := s.readEnv()
	for _, z := range zones {
		if !found || !complete {
			s.unreadable[z.key()] = true
			continue
		}
		in := input{configMap: from, key: z.key()}
		file := legacy.Buckets(data[in.key])
		s.reportFaults(in, file.Faults)
		for _, bucket := range file.Entries {
			s.addBucket(in, z, env, bucket)
		}
	}
}

// readEnv merges the variables of spec.envFrom, and reports whether every source
// exists. A missing source might override any variable, so none can be trusted then.
func (s *site) readEnv() (env map[string]string, complete bool) {
	env, complete = map[string]string{}, true
	for _, from := range s.source.Spec.EnvFrom {
		kind := ConfigMapKind
		if from.Kind == SecretKind.Kind {
			kind = SecretKind
		}
		data, found := s.data(kind, from.Reference)
		if !found {
			complete = false
			s.problem(v1alpha1.ReasonInputMissing, "%s %s/%s, of spec.envFrom, does not exist; "+
				"shared volumes stay as they are", from.Kind, from.Namespace, from.Name)
		}
		for name, value := range data {
			env[name] = strings.TrimSpace(string(value))
		}
	}
	return env, complete
}

func (s *site) addBucket(in input, z zone, env map[string]string, bucket legacy.Bucket) {
	container, _, _ := strings.Cut(bucket.BucketName, "/")
	e := &entry{
		key:            in.key,
		where:          fmt.Sprintf("%s, entry %q", in.at(bucket.At), bucket.PVName),
		volume:         "fdi-" + z.classification + "-" + strings.ToLower(bucket.PVName),
		claim:          "fdi-" + bucket.PVName + "-" + z.classification,
		classification: z.classification,
		parameters: plan.Parameters{
			Container: strings.TrimSpace(container), Subdirectory: bucket.Subfolder, Existing: true,
		},
	}
	// An entry with no readers or writers is not validated, so its variables may be unset. It stays
	// in the list, so that its old Share is matched to it, and not kept for some invalid entry.
	if e.grants = s.grantsIn(e.where, bucket); len(e.grants) == 0 {
		s.entries = append(s.entries, e)
		return
	}
	s.add(e, cmp.Or(checkBucket(bucket, e.parameters), s.connect(e, z, env, bucket.SPN)))
	if e.bad {
		return
	}
	if bucket.Misspelt != "" {
		s.warn(v1alpha1.ReasonKeyMisspelt, "%s: key %q is ignored, so the whole container is granted; write subfolder",
			e.where, bucket.Misspelt)
	}
	if !config.IsContainerName(e.parameters.Container) {
		s.warn(v1alpha1.ReasonBucketNameInvalid, "%s: bucketName %q will not mount unless Azure has it: "+
			"container names are %s", e.where, e.parameters.Container, config.ContainerRule)
	}
	for _, writer := range bucket.Writers {
		if e.grants[writer] && !slices.Contains(bucket.Readers, writer) {
			s.warn(v1alpha1.ReasonNewAccess,
				"%s: %s is in writers only and gets read-write access, where the former controller gave none; "+
					"if that is meant, list it in readers too", e.where, writer)
		}
	}
}

func (s *site) grantsIn(where string, bucket legacy.Bucket) grants {
	g := grants{}
	for i, tenant := range slices.Concat(bucket.Readers, bucket.Writers) {
		if len(validation.IsDNS1123Label(tenant)) > 0 {
			s.warn(v1alpha1.ReasonTenantInvalid,
				`%s: %q cannot be a Profile's namespace, and is granted nothing; `+
					`write each name in lower case and in quotes of its own`, where, tenant)
			continue
		}
		g[tenant] = i >= len(bucket.Readers)
	}
	return g
}

func checkBucket(bucket legacy.Bucket, parameters plan.Parameters) error {
	if fault := plan.SubdirectoryFault(bucket.Subfolder); fault != "" {
		return fmt.Errorf("subfolder %q %s", bucket.Subfolder, fault)
	}
	if parameters.Validate(false) != nil {
		return fmt.Errorf("bucketName %q is not a container's name", bucket.BucketName)
	}
	return nil
}

// connect gives an entry its capacity and its Backend. The Backend has no credential,
// since the containers are never checked. Variables may come from Secrets, so
// no message quotes a value.
func (s *site) connect(e *entry, z zone, env map[string]string, spn string) error {
	if len(validation.IsDNS1123Subdomain(spn+"-secret")) > 0 {
		return fmt.Errorf("spn %q cannot start a Secret's name", spn)
	}
	var missing []string
	get := func(name string) string {
		if env[name] == "" {
			missing = append(missing, name)
		}
		return env[name]
	}
	account, capacity, namespace := z.variable(strings.ToUpper(z.side)+"_STORAGE_ACCOUNT"),
		z.variable("PV_STORAGE_CAP"), z.variable("SPN_SECRET_NAMESPACE")
	cfg := config.Backend{
		Account: get(account), ResourceGroup: env[z.variable("CS_RESOURCE_GROUP")], HierarchicalNamespace: true,
		Mount: &config.Mount{
			SecretRef: &config.SecretRef{Namespace: get(namespace), Name: spn + "-secret"},
			Attributes: map[string]string{
				"AzureStorageAuthType": get(z.variable("AZURE_STORAGE_AUTH_TYPE")),
				"AzureStorageSPNClientId": get(strings.ToUpper(strings.ReplaceAll(spn, "-", "_")) +
					"_AZURE_STORAGE_SPN_CLIENTID"),
				"AzureStorageSPNTenantId": get("BLOB_CSI_FDI_GLOBAL_SP_TENANTID"),
			},
		},
	}
	if strings.Contains(s.source.Spec.Endpoint, config.AccountPlaceholder) {
		cfg.Endpoint = s.source.Spec.Endpoint
	}
	size, hasSize := legacy.Capacity(get(capacity))
	switch {
	case len(missing) > 0:
		return fmt.Errorf("spec.envFrom does not set %s", strings.Join(missing, ", "))
	case !config.IsAccountName(cfg.Account):
		return fmt.Errorf("%s is not a storage account's name", account)
	case !cfg.Mount.SecretRef.IsValid():
		return fmt.Errorf("%s is not a namespace's name", namespace)
	case !hasSize:
		return fmt.Errorf("%s is not a number of terabytes above zero", capacity)
	}
	e.capacity, e.backend = size, backend{name: s.backendName(z.name()+"-"+spn, "spn", z.name(), spn), config: cfg}
	return nil
}
