package servingcert

import (
	"crypto/x509"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var names = []string{"hook.shop.svc"}

func verify(served, trusted Material, at time.Time) error {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(trusted.Bundle)
	_, err := parseAll(served.Certificate)[0].Verify(x509.VerifyOptions{
		Roots: roots, DNSName: names[0], CurrentTime: at,
	})
	return err
}

func TestRenewalOverlaps(t *testing.T) {
	start := time.Now()
	first, err := Material{}.Renew(names, start)
	require.NoError(t, err)
	require.NoError(t, verify(first, first, start))

	due := first.RenewAt(names)
	assert.WithinDuration(t, start.Add(lifetime*2/3), due, clockSkew)
	second, err := first.Renew(names, due)
	require.NoError(t, err)
	require.NoError(t, verify(first, second, due), "pods that have not reloaded are trusted")
	require.NoError(t, verify(second, second, due))
	require.Error(t, verify(second, first, due))

	third, err := second.Renew(names, second.RenewAt(names))
	require.NoError(t, err)
	assert.Len(t, parseAll(third.Bundle), 2, "the first has expired")
}

func TestUnfitMaterialIsDueAtOnce(t *testing.T) {
	good, err := Material{}.Renew(names, time.Now())
	require.NoError(t, err)
	other, err := Material{}.Renew(names, time.Now())
	require.NoError(t, err)

	assert.Zero(t, Placeholder().RenewAt(names))
	assert.Zero(t, good.RenewAt([]string{"renamed.shop.svc"}))
	assert.Zero(t, Material{good.Certificate, other.Key, good.Bundle}.RenewAt(names))
	assert.Zero(t, Material{good.Certificate, good.Key, other.Bundle}.RenewAt(names))
}
