package v1alpha1

import (
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Duration is a length of time such as 30s, 1h30m or 14d.
//
// +kubebuilder:validation:MaxLength=32
// +kubebuilder:validation:Pattern=`^([0-9]{1,4}d)?([0-9]{1,5}h)?([0-9]{1,6}m)?([0-9]{1,8}s)?([0-9]{1,8}ms)?$`
type Duration string

// Or returns the duration, or fallback if it is unset or zero.
func (d Duration) Or(fallback time.Duration) time.Duration {
	var total time.Duration
	rest := string(d)
	if before, after, found := strings.Cut(rest, "d"); found {
		days, _ := strconv.Atoi(before)
		total, rest = time.Duration(days)*24*time.Hour, after
	}
	if parsed, err := time.ParseDuration(rest); err == nil {
		total += parsed
	}
	if total <= 0 {
		return fallback
	}
	return total
}

// Filters choose objects. An empty include list means all, and exclusion wins.
type Filters struct {
	// IncludeNamespaces lists namespaces by name. "*" means all.
	// +kubebuilder:validation:items:MaxLength=63
	// +kubebuilder:validation:items:Pattern=`^(\*|[a-z0-9]([-a-z0-9]*[a-z0-9])?)$`
	// +optional
	IncludeNamespaces []string `json:"includeNamespaces,omitempty"`
	// ExcludeNamespaces lists namespaces to leave out.
	// +kubebuilder:validation:items:MaxLength=63
	// +kubebuilder:validation:items:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	// +optional
	ExcludeNamespaces []string `json:"excludeNamespaces,omitempty"`
	// IncludeResources lists kinds, or objects of a kind.
	// +optional
	IncludeResources []ResourceFilter `json:"includeResources,omitempty"`
	// ExcludeResources lists what to leave out, even if a workload uses it.
	// +optional
	ExcludeResources []ResourceFilter `json:"excludeResources,omitempty"`
}

// ResourceFilter matches objects by kind and name.
type ResourceFilter struct {
	// Kind is a kind or its plural, in any case, with or without its group:
	// Deployment, deployments.apps.
	// +kubebuilder:validation:MinLength=1
	Kind string `json:"kind"`
	// Name is an object's name. Empty matches the whole kind.
	// +optional
	Name string `json:"name,omitempty"`
	// IsRegex makes Name an unanchored regular expression.
	// +optional
	IsRegex bool `json:"isRegex,omitempty"`
}

// Phase says how far a Backup, Restore or VolumeBackup has come.
type Phase string

// The phases.
const (
	PhasePending         Phase = "Pending"
	PhaseInProgress      Phase = "InProgress"
	PhaseCompleted       Phase = "Completed"
	PhasePartiallyFailed Phase = "PartiallyFailed"
	PhaseFailed          Phase = "Failed"
	// PhaseSkipped means that there is no way to save the data of a VolumeBackup's claim.
	PhaseSkipped Phase = "Skipped"
)

// Final reports whether the work has ended, whether or not it succeeded.
func (p Phase) Final() bool { return p != "" && p != PhasePending && p != PhaseInProgress }

// Stage is the step at which a Backup or Restore resumes after a restart.
type Stage string

// The stages.
const (
	StageInitial   Stage = "Initial"
	StagePreHook   Stage = "PreHook"
	StageVolumes   Stage = "Volumes"
	StagePostHook  Stage = "PostHook"
	StageResources Stage = "Resources"
	StageFinished  Stage = "Finished"
)

// Reasons that Backups, Restores, VolumeBackups and Schedules give, besides
// their final phases. docs/backup.md has the remedy for each.
const (
	ReasonInvalidSpec    = "InvalidSpec"
	ReasonRetrying       = "Retrying"
	ReasonNameTaken      = "NameTaken"
	ReasonReadOnly       = "ReadOnly"
	ReasonBackupMissing  = "BackupMissing"
	ReasonArchiveMissing = "ArchiveMissing"
	ReasonArchiveDamaged = "ArchiveDamaged"
	ReasonKeyMismatch    = "KeyMismatch"
	ReasonJobBlocked     = "JobBlocked"
)

// RunStatus is the part of status that Backups, Restores and VolumeBackups share.
type RunStatus struct {
	CommonStatus `json:",inline"`
	// Phase ends as Completed, PartiallyFailed or Failed.
	// +optional
	Phase Phase `json:"phase,omitempty"`
	// Stage is the current step.
	// +optional
	Stage Stage `json:"stage,omitempty"`
	// StartTimestamp is when the work began.
	// +optional
	StartTimestamp *metav1.Time `json:"startTimestamp,omitempty"`
	// CompletionTimestamp is when it ended.
	// +optional
	CompletionTimestamp *metav1.Time `json:"completionTimestamp,omitempty"`
	// RetryingSince is when the current step began to fail.
	// +optional
	RetryingSince *metav1.Time `json:"retryingSince,omitempty"`
	// FailureReason says why the phase is Failed.
	// +optional
	FailureReason string `json:"failureReason,omitempty"`
	// ValidationErrors lists what is wrong with the spec.
	// +optional
	ValidationErrors []string `json:"validationErrors,omitempty"`
	// LastHook is the last hook of this stage that ended. After a restart, the next hook is the first to run.
	// +optional
	LastHook string `json:"lastHook,omitempty"`
	// Errors counts what went wrong.
	// +optional
	Errors int32 `json:"errors,omitempty"`
	// Warnings counts what was left out or changed on purpose.
	// +optional
	Warnings int32 `json:"warnings,omitempty"`
	// Problems lists the first 50 errors and warnings, errors first. The store has them all.
	// +optional
	Problems []Problem `json:"problems,omitempty"`
}

// Severity tells errors from warnings.
type Severity string

// The severities. An error makes the phase PartiallyFailed.
const (
	SeverityError   Severity = "Error"
	SeverityWarning Severity = "Warning"
)

// Problem is something that failed or was skipped.
type Problem struct {
	// Severity is Error or Warning.
	Severity Severity `json:"severity"`
	// Object names the object, kind or API group.
	Object string `json:"object"`
	// Operation is what Orlop was doing.
	Operation string `json:"operation"`
	// Message gives the cause.
	Message string `json:"message"`
}

func (p Problem) String() string { return p.Object + ": " + p.Operation + ": " + p.Message }
