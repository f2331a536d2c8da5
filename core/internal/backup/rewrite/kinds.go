package rewrite

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/orlop-storage/orlop/core/internal/backup/kube"
)

const (
	tokenType         = string(corev1.SecretTypeServiceAccountToken)
	accountAnnotation = corev1.ServiceAccountNameKey
	tokenMount        = "/var/run/secrets/kubernetes.io/serviceaccount"
)

var kindRules = map[string]func(Rules, Fields, kube.Object){
	kube.Claims:              Rules.claim,
	kube.ClusterRoleBindings: Rules.binding,
	ingressClasses:           Rules.class,
	kube.Jobs:                Rules.job,
	kube.Namespaces:          Rules.namespace,
	kube.Pods:                Rules.pod,
	kube.RoleBindings:        Rules.binding,
	kube.Secrets:             Rules.secret,
	kube.ServiceAccounts:     Rules.account,
	kube.Services:            Rules.service,
	kube.Shares:              Rules.share,
	kube.SnapshotClasses:     Rules.class,
	kube.SnapshotContents:    Rules.snapshotContent,
	kube.Snapshots:           Rules.snapshot,
	kube.StatefulSets:        Rules.statefulSet,
	kube.StorageClasses:      Rules.class,
	kube.Volumes:             Rules.volume,
}

func (r Rules) namespace(f Fields, o kube.Object) {
	f.Set(r.Namespace(o.Name), "metadata", "labels", corev1.LabelMetadataName)
}

func (r Rules) job(f Fields, o kube.Object) {
	if o.Text("spec.manualSelector") == "true" {
		return
	}
	stale := []string{"controller-uid", "batch.kubernetes.io/controller-uid"}
	if r.Target(o.Key()).Name != o.Name {
		stale = append(stale, "job-name", "batch.kubernetes.io/job-name")
	}
	for _, path := range []string{"spec.selector.matchLabels", "spec.template.metadata.labels", "metadata.labels"} {
		f.drop(path, stale...)
	}
}

func (Rules) pod(f Fields, o kube.Object) {
	f.drop("spec", "nodeName", "priority", "ephemeralContainers")
	f.drop("metadata.annotations", assignedAddresses...)
	account := cmp.Or(o.Text("spec.serviceAccountName"), "default")
	// Admission added it in the days of token Secrets, under its Secret's name.
	isToken := func(item Fields) bool {
		name := item.text("name")
		return generatedName(name, account) && slices.Contains(o.Texts("spec.volumes.#.secret.secretName"), name) &&
			slices.Contains(o.Texts(`spec.containers.#.volumeMounts.#(mountPath=="`+tokenMount+`").name`), name)
	}
	f.remove("spec", "volumes", isToken)
	f.remove("spec.containers.#", "volumeMounts", isToken)
	f.remove("spec.initContainers.#", "volumeMounts", isToken)
}

func (r Rules) account(f Fields, o kube.Object) {
	f.remove("", "secrets", func(item Fields) bool {
		secret := kube.Key{Resource: kube.Secrets, Namespace: o.Namespace, Name: item.text("name")}
		return generatedName(secret.Name, o.Name) && (r.Restored == nil || !r.Restored(secret))
	})
}

func (r Rules) share(f Fields, _ kube.Object) { f.edit("spec.backend", r.Backend) }

func (r Rules) secret(f Fields, o kube.Object) {
	if o.Text("type") != tokenType {
		return
	}
	f.drop("data", corev1.ServiceAccountTokenKey, corev1.ServiceAccountRootCAKey, corev1.ServiceAccountNamespaceKey)
	f.drop("metadata.annotations", corev1.ServiceAccountUIDKey)
	f.editKey("metadata.annotations", accountAnnotation, func(name string) string {
		return r.Target(kube.Key{Resource: kube.ServiceAccounts, Namespace: o.Namespace, Name: name}).Name
	})
}

func (r Rules) binding(f Fields, o kube.Object) {
	f.each("subjects.#", func(subject Fields) {
		if subject.text("kind") != "ServiceAccount" {
			return
		}
		account := kube.Key{
			Resource: kube.ServiceAccounts, Namespace: cmp.Or(subject.text("namespace"), o.Namespace),
			Name: subject.text("name"),
		}
		subject["name"] = r.Target(account).Name
	})
}

func (r Rules) volume(f Fields, o kube.Object) {
	f.drop("spec.claimRef", "uid", "resourceVersion")
	f.editKey("metadata.annotations", corev1.BetaStorageClassAnnotation, r.Class)
	if class := r.Classes[""]; class != "" && ClassOf(o) == "" {
		SetClass(f, class)
	}
	claim := r.Target(ClaimOf(o))
	f.each("spec.claimRef", func(ref Fields) { ref["namespace"], ref["name"] = claim.Namespace, claim.Name })
}

// ClaimOf returns the claim that a PV is bound to.
func ClaimOf(volume kube.Object) kube.Key {
	return kube.Key{
		Resource: kube.Claims, Namespace: volume.Text("spec.claimRef.namespace"),
		Name: volume.Text("spec.claimRef.name"),
	}
}

func (r Rules) statefulSet(f Fields, o kube.Object) {
	templates := o.Texts("spec.volumeClaimTemplates.#.metadata.name")
	rename := func(name string) string {
		if slices.Contains(templates, name) {
			return r.Prefix + name
		}
		return name
	}
	f.edit("spec.volumeClaimTemplates.#.metadata.name", rename)
	f.edit("spec.template.spec.volumes.#.name", rename)
	for _, list := range []string{"containers", "initContainers"} {
		f.edit("spec.template.spec."+list+".#.volumeMounts.#.name", rename)
		f.edit("spec.template.spec."+list+".#.volumeDevices.#.name", rename)
	}
}

// ClaimStems maps the names of a StatefulSet's claims, without their ordinals,
// to those that the prefixed StatefulSet looks for.
func (r Rules) ClaimStems(set kube.Object) map[kube.Key]string {
	stems := map[kube.Key]string{}
	for _, template := range set.Texts("spec.volumeClaimTemplates.#.metadata.name") {
		stem := kube.Key{Resource: kube.Claims, Namespace: set.Namespace, Name: template + "-" + set.Name}
		stems[stem] = r.Prefix + template + "-" + r.Prefix + set.Name
	}
	return stems
}

// snapshot points a user's VolumeSnapshot at the data that it had. As it was,
// it would take a new snapshot.
func (r Rules) snapshot(f Fields, o kube.Object) {
	content := r.contentName(o.Text("status.boundVolumeSnapshotContentName"), o.Namespace)
	f.Set(map[string]any{"volumeSnapshotContentName": content}, "spec", "source")
	f.drop("metadata", "finalizers")
}

func (r Rules) snapshotContent(f Fields, o kube.Object) {
	old := kube.Key{
		Resource: kube.Snapshots, Namespace: o.Text("spec.volumeSnapshotRef.namespace"),
		Name: o.Text("spec.volumeSnapshotRef.name"),
	}
	target := r.Target(old)
	f.Set(r.contentName(o.Name, old.Namespace), "metadata", "name")
	f.Set(map[string]any{"namespace": target.Namespace, "name": target.Name}, "spec", "volumeSnapshotRef")
	f.Set(map[string]any{"snapshotHandle": o.Text("status.snapshotHandle")}, "spec", "source")
	// The original may still lead to the same data.
	f.Set("Retain", "spec", "deletionPolicy")
	f.drop("metadata", "finalizers")
}

// contentName gives each copy of a snapshot a content of its own.
func (r Rules) contentName(old, namespace string) string {
	if !r.Copies(namespace) {
		return old
	}
	return r.Prefix + old + "-" + r.Namespace(namespace)
}
