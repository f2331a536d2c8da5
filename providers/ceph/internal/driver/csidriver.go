package driver

import (
	"encoding/json"
	"fmt"

	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/providers/ceph/internal/api"
	"github.com/orlop-storage/orlop/providers/ceph/internal/object"
)

// ownerAnnotation ties a CSIDriver to a Driver, which an owner reference cannot
// do for a cluster-scoped object.
const ownerAnnotation = "csi.ceph.io/ownerref"

// registration is a Driver, and the CSIDriver of the same name if there is one.
type registration struct {
	driver types.NamespacedName
	live   *object.Header
}

func readRegistration(in *object.Inputs, source metav1.ObjectMeta) registration {
	return registration{
		driver: types.NamespacedName{Namespace: source.Namespace, Name: source.Name},
		live:   object.Get[object.Header](in, object.CSIDriver, "", source.Name),
	}
}

func (r registration) annotation() string {
	return fmt.Sprintf(`{"Namespace":%q,"Name":%q}`, r.driver.Namespace, r.driver.Name)
}

// conflict returns an error if the CSIDriver exists and is not the Driver's.
func (r registration) conflict() error {
	if r.live == nil {
		return nil
	}
	var owner types.NamespacedName
	// encoding/json matches keys in any case, as people write them here.
	named := json.Unmarshal([]byte(r.live.Annotations[ownerAnnotation]), &owner) == nil && owner.Name != ""
	holder := "another installation"
	switch {
	case named && owner == r.driver, !named && r.markedByOrlop():
		return nil
	case named:
		holder = "Driver " + owner.String()
	case r.live.Annotations["meta.helm.sh/release-name"] != "":
		holder = "Helm release " + r.live.Annotations["meta.helm.sh/release-name"]
	}
	return provider.Errorf(provider.CodeConflict,
		"CSIDriver %s belongs to %s, so nothing is written; to hand it over, stop that driver and run: "+
			"kubectl annotate --overwrite csidriver %[1]s %[3]s='%[4]s'",
		r.driver.Name, holder, ownerAnnotation, r.annotation())
}

// markedByOrlop reports whether Orlop manages the CSIDriver for this Driver, so
// that a lost annotation is drift.
func (r registration) markedByOrlop() bool {
	return r.live.Annotations[v1alpha1.AnnotationOwner] == api.DriverKind.Kind+"."+api.Group+"/"+r.driver.String()
}

func (d *driver) csiDriver(r registration) object.WithSpec[storagev1.CSIDriverSpec] {
	header := object.Named(object.CSIDriver, "", d.name)
	header.Annotations = map[string]string{ownerAnnotation: r.annotation()}
	return object.WithSpec[storagev1.CSIDriverSpec]{Header: header, Spec: storagev1.CSIDriverSpec{
		AttachRequired: d.spec.AttachRequired,
		FSGroupPolicy:  &d.spec.FSGroupPolicy,
		PodInfoOnMount: new(true),
		SELinuxMount:   new(true),
	}}
}
