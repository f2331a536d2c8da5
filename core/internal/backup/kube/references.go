package kube

// Reference is a field that names another object. One table serves both to find
// what an object uses and to rename it, so that the two cannot disagree.
type Reference struct {
	// Path is dotted, with # for each item of a list.
	Path string
	// To is the ID of the resource that is named.
	To string
}

// Target returns the key of the object that a field of from names.
func (r Reference) Target(from Object, name string) Key {
	switch r.To {
	case ClusterRoles, PriorityClasses, SnapshotClasses, SnapshotContents, StorageClasses, Volumes:
		return Key{r.To, "", name}
	}
	return Key{r.To, from.Namespace, name}
}

// References lists the fields of an object that name others.
func References(o Object) []Reference {
	switch o.Resource.ID {
	case RoleBindings, ClusterRoleBindings:
		if o.Text("roleRef.kind") == "Role" {
			return []Reference{{"roleRef.name", Roles}}
		}
		return []Reference{{"roleRef.name", ClusterRoles}}
	case "horizontalpodautoscalers.autoscaling":
		for _, workload := range Workloads {
			if workload.Kind == o.Text("spec.scaleTargetRef.kind") {
				return []Reference{{"spec.scaleTargetRef.name", workload.ID}}
			}
		}
	}
	return references[o.Resource.ID]
}

var references = withPodReferences(map[string][]Reference{
	Claims:          {{"spec.storageClassName", StorageClasses}, {"spec.volumeName", Volumes}},
	Volumes:         {{"spec.storageClassName", StorageClasses}},
	ServiceAccounts: {{"secrets.#.name", Secrets}, {"imagePullSecrets.#.name", Secrets}},
	Snapshots: {
		{"status.boundVolumeSnapshotContentName", SnapshotContents},
		{"spec.volumeSnapshotClassName", SnapshotClasses},
	},
	StatefulSets: {
		{"spec.serviceName", Services},
		{"spec.volumeClaimTemplates.#.spec.storageClassName", StorageClasses},
	},
	"ingresses.networking.k8s.io": {
		{"spec.tls.#.secretName", Secrets},
		{"spec.defaultBackend.service.name", Services},
		{"spec.rules.#.http.paths.#.backend.service.name", Services},
	},
})

func withPodReferences(table map[string][]Reference) map[string][]Reference {
	inPod := []Reference{
		{"serviceAccountName", ServiceAccounts},
		{"serviceAccount", ServiceAccounts},
		{"subdomain", Services},
		{"priorityClassName", PriorityClasses},
		{"imagePullSecrets.#.name", Secrets},
		{"volumes.#.configMap.name", ConfigMaps},
		{"volumes.#.secret.secretName", Secrets},
		{"volumes.#.persistentVolumeClaim.claimName", Claims},
		{"volumes.#.projected.sources.#.configMap.name", ConfigMaps},
		{"volumes.#.projected.sources.#.secret.name", Secrets},
		{"volumes.#.csi.nodePublishSecretRef.name", Secrets},
		{"volumes.#.azureFile.secretName", Secrets},
		{"volumes.#.iscsi.secretRef.name", Secrets},
		{"volumes.#.ephemeral.volumeClaimTemplate.spec.storageClassName", StorageClasses},
	}
	for _, list := range []string{"containers.#.", "initContainers.#."} {
		inPod = append(inPod,
			Reference{list + "env.#.valueFrom.configMapKeyRef.name", ConfigMaps},
			Reference{list + "env.#.valueFrom.secretKeyRef.name", Secrets},
			Reference{list + "envFrom.#.configMapRef.name", ConfigMaps},
			Reference{list + "envFrom.#.secretRef.name", Secrets})
	}
	for _, resource := range append([]*Resource{Pod}, Workloads...) {
		prefix, _ := PodPath(resource.ID)
		for _, ref := range inPod {
			table[resource.ID] = append(table[resource.ID], Reference{prefix + "spec." + ref.Path, ref.To})
		}
	}
	return table
}
