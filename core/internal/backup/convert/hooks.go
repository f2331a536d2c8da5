package convert

import (
	"cmp"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
)

func execHook(f *fields, timeout string) v1alpha1.ExecHook {
	return v1alpha1.ExecHook{
		Container: take[string](f, "container"), Command: take[[]string](f, "command"),
		OnError: take[v1alpha1.HookErrorMode](f, "onError"), Timeout: f.duration(timeout),
	}
}

func backupHooks(hooks *fields, scope func(*fields) v1alpha1.HookScope) (converted v1alpha1.BackupHooks) {
	steps := func(items []*fields) (steps []v1alpha1.BackupHookStep) {
		for _, step := range items {
			steps = append(steps, v1alpha1.BackupHookStep{Exec: execHook(step.child("exec"), "timeout")})
		}
		return steps
	}
	for _, hook := range hooks.list("resources") {
		converted.Resources = append(converted.Resources,
			v1alpha1.BackupHook{HookScope: scope(hook), Pre: steps(hook.list("pre")), Post: steps(hook.list("post"))})
	}
	return converted
}

// restoreStep takes the old tool's name for the timeout, and its default for onError.
func restoreStep(step *fields, timeout string, onError v1alpha1.HookErrorMode) (converted v1alpha1.RestoreHookStep) {
	if step.has("exec") {
		exec := step.child("exec")
		hook := &v1alpha1.RestoreExecHook{ExecHook: execHook(exec, timeout), WaitTimeout: exec.duration("waitTimeout")}
		hook.OnError, converted.Exec = cmp.Or(hook.OnError, onError), hook
		if take[bool](exec, "waitForReady") {
			exec.warnf("waitForReady", "has no counterpart: the command runs once its container does")
		}
	}
	if step.has("init") {
		hook := step.child("init")
		converted.Init = &v1alpha1.InitHook{
			InitContainers: take[[]runtime.RawExtension](hook, "initContainers"), Timeout: hook.duration("timeout"),
		}
	}
	return converted
}
