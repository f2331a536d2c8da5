package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Schedule makes Backups at set times, and deletes old ones.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,categories=orlop
// +kubebuilder:subresource:status
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 48",message="a Schedule's name has at most 48 characters, to leave room for the time in its Backups' names"
// +kubebuilder:printcolumn:name="Schedule",type=string,JSONPath=`.spec.schedule`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Last good",type=string,JSONPath=`.status.lastGoodBackup`
// +kubebuilder:printcolumn:name="Next",type=string,JSONPath=`.status.nextScheduleTime`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type Schedule struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec ScheduleSpec `json:"spec"`
	// +optional
	Status ScheduleStatus `json:"status,omitzero"`
}

// ScheduleSpec says when to back up, and what to keep.
type ScheduleSpec struct {
	// Schedule is five cron fields, or a word such as @daily. It may start with
	// CRON_TZ=<zone>.
	// +kubebuilder:validation:MinLength=1
	Schedule string `json:"schedule"`
	// TimeZone is a name such as Europe/Oslo. The default is UTC.
	// +optional
	TimeZone string `json:"timeZone,omitempty"`
	// Template is each Backup's spec.
	Template BackupSpec `json:"template"`
	// Paused stops both new backups and retention.
	// +optional
	Paused bool `json:"paused,omitempty"`
	// SkipImmediately drops the run that was missed during a pause.
	// +optional
	SkipImmediately bool `json:"skipImmediately,omitempty"`
	// Retention says which backups to delete. Without it, all are kept.
	// +optional
	Retention Retention `json:"retention,omitzero"`
}

// Retention limits a Schedule's backups. The newest Completed one always stays, and so do those that a
// keep field chooses. MaxAge and MaxCount apply to the rest. If neither is set, the rest are deleted.
type Retention struct {
	// MaxAge deletes backups that are older.
	// +optional
	MaxAge Duration `json:"maxAge,omitempty"`
	// MaxCount keeps that many Completed backups, and as many of each other phase.
	// +kubebuilder:validation:Minimum=1
	// +optional
	MaxCount int32 `json:"maxCount,omitempty"`
	// KeepDaily keeps the newest backup of each of that many days that have one.
	// +kubebuilder:validation:Minimum=1
	// +optional
	KeepDaily int32 `json:"keepDaily,omitempty"`
	// KeepWeekly keeps the newest backup of each of that many weeks that have one.
	// +kubebuilder:validation:Minimum=1
	// +optional
	KeepWeekly int32 `json:"keepWeekly,omitempty"`
	// KeepMonthly keeps the newest backup of each of that many months that have one.
	// +kubebuilder:validation:Minimum=1
	// +optional
	KeepMonthly int32 `json:"keepMonthly,omitempty"`
}

// ScheduleStatus says what ran and what will.
type ScheduleStatus struct {
	CommonStatus `json:",inline"`
	// LastScheduleTime is when a backup was last due.
	// +optional
	LastScheduleTime *metav1.Time `json:"lastScheduleTime,omitempty"`
	// NextScheduleTime is when the next is due.
	// +optional
	NextScheduleTime *metav1.Time `json:"nextScheduleTime,omitempty"`
	// LastBackup names the newest Backup.
	// +optional
	LastBackup string `json:"lastBackup,omitempty"`
	// LastGoodBackup names the newest Completed Backup.
	// +optional
	LastGoodBackup string `json:"lastGoodBackup,omitempty"`
}

// ScheduleList is a list of Schedules.
//
// +kubebuilder:object:root=true
type ScheduleList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Schedule `json:"items"`
}
