package e2e

import (
	"fmt"

	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

// Eventually repeats check until none of its assertions on t fails, for as long
// as [testbed.Patience]. Both assert and require work, and so does [Env.For].
func Eventually(t testbed.T, check func(t testbed.T)) {
	t.Helper()
	testbed.Must(t, testbed.Poll(func() error {
		var attempt testbed.Scope
		_ = attempt.Run(func() { check(&attempt) }) // Close returns the same failures.
		return attempt.Close()
	}))
}

// Eventually is [Eventually] for the Env's test.
func (e *Env) Eventually(check func(t testbed.T)) {
	e.t.Helper()
	Eventually(e.t, check)
}

// WaitFor reads obj again and again, until it exists and done returns true.
func (e *Env) WaitFor(obj client.Object, done func() bool) {
	e.t.Helper()
	e.waitFor(obj, "as the test expects", done)
}

func (e *Env) waitFor(obj client.Object, want string, done func() bool) {
	e.t.Helper()
	testbed.Must(e.t, testbed.Poll(func() error {
		if err := e.read(obj); err != nil {
			return err
		}
		if !done() {
			return fmt.Errorf("%s is not %s:\n%s", e.describe(obj), want, dump(obj))
		}
		return nil
	}))
}

// FromCache is for a watch. One that names no version waits for the API server's
// cache to catch up with etcd, which for a quiet kind on etcd 3.4 it never does.
func FromCache() client.ListOption {
	return &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}}
}

// WaitExists waits until obj exists, and reads it.
func (e *Env) WaitExists(obj client.Object) {
	e.t.Helper()
	e.WaitFor(obj, func() bool { return true })
}

// WaitGone waits until obj does not exist.
func (e *Env) WaitGone(obj client.Object) {
	e.t.Helper()
	testbed.Must(e.t, testbed.Poll(func() error {
		err := e.read(obj)
		if apierrors.IsNotFound(err) {
			return nil
		}
		if err != nil {
			return err
		}
		return fmt.Errorf("%s still exists:\n%s", e.describe(obj), dump(obj))
	}))
}

// WaitReady waits until obj's present generation is Ready.
func (e *Env) WaitReady(obj client.Object) metav1.Condition {
	e.t.Helper()
	return e.WaitCondition(obj, v1alpha1.ConditionReady, metav1.ConditionTrue)
}

// WaitReason waits until the Ready condition of obj's present generation has a reason.
func (e *Env) WaitReason(obj client.Object, reason string) metav1.Condition {
	e.t.Helper()
	return e.waitCondition(obj, v1alpha1.ConditionReady, reason, func(c metav1.Condition) bool {
		return c.Reason == reason
	})
}

// WaitCondition waits until a condition of obj's present generation has a status.
func (e *Env) WaitCondition(obj client.Object, conditionType string, status metav1.ConditionStatus) metav1.Condition {
	e.t.Helper()
	return e.waitCondition(obj, conditionType, string(status), func(c metav1.Condition) bool {
		return c.Status == status
	})
}

func (e *Env) waitCondition(
	obj client.Object, conditionType, want string, matches func(metav1.Condition) bool,
) metav1.Condition {
	e.t.Helper()
	var found *metav1.Condition
	e.waitFor(obj, conditionType+"="+want, func() bool {
		found = meta.FindStatusCondition(e.conditions(obj), conditionType)
		// Built-in kinds' conditions name no generation.
		return found != nil && matches(*found) &&
			(found.ObservedGeneration == 0 || found.ObservedGeneration == obj.GetGeneration())
	})
	return *found
}

func (e *Env) conditions(obj client.Object) []metav1.Condition {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(obj)
	require.NoError(e.t, err)
	var common struct {
		Status v1alpha1.CommonStatus `json:"status"`
	}
	require.NoError(e.t, runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &common))
	return common.Status.Conditions
}

func dump(obj client.Object) string {
	brief := obj.DeepCopyObject().(client.Object)
	brief.SetManagedFields(nil)
	text, err := yaml.Marshal(brief)
	if err != nil {
		return err.Error()
	}
	return string(text)
}
