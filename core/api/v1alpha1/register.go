// Package v1alpha1 holds the kinds of orlop.dev/v1alpha1. VolumeOffer and VolumeRequest are namespaced,
// and written by tenants. The rest are cluster-scoped, since writing any of them is an administrator's
// power.
//
// +kubebuilder:object:generate=true
// +groupName=orlop.dev
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

//go:generate controller-gen object crd paths=. output:crd:dir=crds

// GroupVersion is the group and version of every kind here.
var GroupVersion = schema.GroupVersion{Group: "orlop.dev", Version: "v1alpha1"}

// AddToScheme adds every kind here to a scheme.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion,
		&Backend{}, &BackendList{},
		&Share{}, &ShareList{},
		&VolumeOffer{}, &VolumeOfferList{},
		&VolumeRequest{}, &VolumeRequestList{},
		&Backup{}, &BackupList{},
		&Restore{}, &RestoreList{},
		&Schedule{}, &ScheduleList{},
		&VolumeBackup{}, &VolumeBackupList{},
		&HostPolicy{}, &HostPolicyList{},
		&ArrayHost{}, &ArrayHostList{},
		&NodeInitiators{}, &NodeInitiatorsList{},
	)
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
