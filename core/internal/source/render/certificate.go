package render

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/orlop-storage/orlop/core/internal/source/rendering"
	"github.com/orlop-storage/orlop/core/provider"
)

// renewalCheck is the longest wait for a renewal, since timers stop while a
// machine is suspended.
const renewalCheck = time.Hour

// Certificate implements [rendering.World]. It only reads: new material waits for
// [sourceSync.storeCertificate].
func (s *sourceSync) Certificate(
	ctx context.Context, namespace string, need provider.CertificateNeed,
) (*unstructured.Unstructured, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	live, err := s.readOutput(ctx, rendering.Secrets, types.NamespacedName{Namespace: namespace, Name: need.SecretName})
	if err != nil {
		return nil, err
	}
	material := rendering.MaterialOf(live)
	if left := time.Until(material.RenewAt(need.DNSNames)); left > 0 {
		s.requeueAfter = min(left, renewalCheck)
		return rendering.CertificateSecret(namespace, need.SecretName, material), nil
	}
	if material, err = material.Renew(need.DNSNames, time.Now()); err != nil {
		return nil, err
	}
	s.renewed, s.requeueAfter = rendering.CertificateSecret(namespace, need.SecretName, material), renewalCheck
	return s.renewed, nil
}

// storeCertificate writes new material before anything else, so that no bundle
// trusts a key that was lost.
func (s *sourceSync) storeCertificate(ctx context.Context) error {
	if s.renewed == nil || s.gate.Observing() {
		return nil
	}
	ref := rendering.RefOf(s.renewed)
	live := s.outputsRead[ref]
	if live != nil {
		// Another controller may keep damaging the Secret, so renewals are rate limited.
		if err := s.engine.AllowRepair(live); err != nil {
			return err
		}
	}
	desired := s.source.Desired(rendering.SecretObject(s.source.Object, s.renewed), live)
	result, err := s.engine.Apply(ctx, desired, orNil(live))
	if err != nil {
		return err
	}
	if live != nil {
		s.events.Normalf(s.source.Object, "CertificateRenewed", "renewed the certificate in %s", ref)
	}
	s.outputsRead[ref] = result.Object
	return nil
}
