package convert

import (
	"encoding/json"
	"maps"
	"net/url"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
)

func backend(provider string, config map[string]string) *v1alpha1.Backend {
	maps.DeleteFunc(config, func(_, value string) bool { return value == "" })
	raw, _ := json.Marshal(config) // Strings always encode.
	return &v1alpha1.Backend{Spec: v1alpha1.BackendSpec{Provider: provider, Config: &runtime.RawExtension{Raw: raw}}}
}

// ownFolder returns a place in Velero's bucket that Velero does not mind. It takes each
// folder under backups for one of its own, and refuses a location with any folder that it does not know.
func ownFolder(prefix string) string {
	if prefix = strings.Trim(prefix, "/"); prefix == "" {
		return "plugins/orlop"
	}
	return prefix + "-orlop"
}

func (c converter) veleroLocation(spec *fields) client.Object {
	storage, config := spec.child("objectStorage"), spec.child("config")
	bucket, folder := take[string](storage, "bucket"), ownFolder(take[string](storage, "prefix"))
	caBundle := string(take[[]byte](storage, "caCert"))
	var store *v1alpha1.Backend
	keys := "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
	switch provider := take[string](spec, "provider"); strings.TrimPrefix(provider, velero+"/") {
	case "aws":
		store = s3Store(bucket, folder, caBundle, s3Parameters(config))
	case "gcp":
		keys += ", from an HMAC key"
		store = s3Store(bucket, folder, caBundle, url.Values{"endpoint": {"https://storage.googleapis.com"}})
	case "azure":
		keys = "azurestorageaccountname and azurestorageaccountkey"
		store = backend("azure-blob", map[string]string{
			"container": bucket, "prefix": folder, "caBundle": caBundle,
			"account": take[string](config, "storageAccount"), "endpoint": take[string](config, "storageAccountURI"),
			"resourceGroup":  take[string](config, "resourceGroup"),
			"subscriptionID": take[string](config, "subscriptionId"),
		})
	default:
		spec.warnf("provider", "%q has no counterpart, so the location is left out", provider)
		return nil
	}
	if bucket == "" {
		storage.failf("bucket", "is required")
	}
	storage.warnf("prefix", "Orlop's backups go to %s, apart from Velero's", folder)
	store.Spec.ReadOnly = take[string](spec, "accessMode") == "ReadOnly"
	store.Spec.SecretRef = &v1alpha1.SecretReference{Namespace: c.namespace, Name: spec.result.From.Object.GetName()}
	spec.warnf("credential", "Velero's file of credentials is not read; create Secret %s/%s with the keys %s",
		c.namespace, store.Spec.SecretRef.Name, keys)
	spec.ignore("credential", "default")
	return store
}

func s3Parameters(config *fields) url.Values {
	parameters := url.Values{}
	for name, key := range map[string]string{"region": "region", "endpoint": "s3Url"} {
		if value := take[string](config, key); value != "" {
			parameters.Set(name, value)
		}
	}
	if len(parameters) == 0 {
		config.warnf("region", "is not looked up; add it to the URL, or set AWS_REGION for the host")
	}
	// Velero's chart takes true with and without quotes. Orlop's default is true for an endpoint.
	written := take[any](config, "s3ForcePathStyle")
	if pathStyle := written == true || written == "true"; pathStyle != parameters.Has("endpoint") {
		parameters.Set("use_path_style", strconv.FormatBool(pathStyle))
	}
	return parameters
}

func s3Store(bucket, folder, caBundle string, parameters url.Values) *v1alpha1.Backend {
	query := strings.NewReplacer("%3A", ":", "%2F", "/").Replace(parameters.Encode())
	location := url.URL{Scheme: "s3", Host: bucket, Path: "/" + folder, RawQuery: query}
	return backend("bucket", map[string]string{"url": location.String(), "caBundle": caBundle})
}
