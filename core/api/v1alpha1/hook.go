package v1alpha1

import "k8s.io/apimachinery/pkg/runtime"

// HookScope chooses pods among those that are backed up or restored.
type HookScope struct {
	// Name appears in messages.
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`
	// Filters match a pod, or a workload that it belongs to.
	Filters `json:",inline"`
	// LabelSelector matches pods by label.
	// +optional
	LabelSelector *Selector `json:"labelSelector,omitempty"`
	// ContinueHookIfContainerNotFound skips a pod that lacks a hook's container.
	// +optional
	ContinueHookIfContainerNotFound bool `json:"continueHookIfContainerNotFound,omitempty"`
}

// BackupHooks are commands that run in pods around a backup's volumes.
type BackupHooks struct {
	// Resources lists pods and their hooks.
	// +optional
	Resources []BackupHook `json:"resources,omitempty"`
}

// BackupHook selects pods, and lists the commands to run in them.
type BackupHook struct {
	HookScope `json:",inline"`
	// Pre runs before volumes are saved.
	// +optional
	Pre []BackupHookStep `json:"pre,omitempty"`
	// Post runs afterwards, whatever went wrong before.
	// +optional
	Post []BackupHookStep `json:"post,omitempty"`
}

// BackupHookStep is one command.
type BackupHookStep struct {
	// Exec is the command.
	Exec ExecHook `json:"exec"`
}

// ExecHook is a command in a container.
type ExecHook struct {
	// Container is the pod's first by default.
	// +optional
	Container string `json:"container,omitempty"`
	// Command is a program and its arguments. No shell reads it.
	// +kubebuilder:validation:MinItems=1
	Command []string `json:"command"`
	// OnError is Fail by default.
	// +optional
	OnError HookErrorMode `json:"onError,omitempty"`
	// Timeout is 30s by default.
	// +optional
	Timeout Duration `json:"timeout,omitempty"`
}

// HookErrorMode says whether a failed hook is an error or a warning.
//
// +kubebuilder:validation:Enum=Fail;Continue
type HookErrorMode string

// The hook error modes.
const (
	HookErrorFail     HookErrorMode = "Fail"
	HookErrorContinue HookErrorMode = "Continue"
)

// RestoreHooks are commands that run in restored pods.
type RestoreHooks struct {
	// Resources lists pods and their hooks. Names are those in the backup.
	// +optional
	Resources []RestoreHook `json:"resources,omitempty"`
}

// RestoreHook selects restored pods, and lists the steps to run in them.
type RestoreHook struct {
	HookScope `json:",inline"`
	// Post lists the steps.
	// +optional
	Post []RestoreHookStep `json:"post,omitempty"`
}

// RestoreHookStep is a command or some init containers.
//
// +kubebuilder:validation:MinProperties=1
// +kubebuilder:validation:MaxProperties=1
type RestoreHookStep struct {
	// Exec is a command, which runs once its container is running.
	// +optional
	Exec *RestoreExecHook `json:"exec,omitempty"`
	// Init adds init containers before the pod's own init containers.
	// +optional
	Init *InitHook `json:"init,omitempty"`
}

// RestoreExecHook is a command that waits for its container.
type RestoreExecHook struct {
	ExecHook `json:",inline"`
	// WaitTimeout limits the wait for the container. The default is the Restore's timeout.
	// +optional
	WaitTimeout Duration `json:"waitTimeout,omitempty"`
}

// InitHook adds init containers to a restored pod.
type InitHook struct {
	// InitContainers are as in a pod's spec.
	// +kubebuilder:validation:MinItems=1
	InitContainers []runtime.RawExtension `json:"initContainers"`
	// Timeout, if set, has the restore wait that long for them to succeed.
	// +optional
	Timeout Duration `json:"timeout,omitempty"`
}
