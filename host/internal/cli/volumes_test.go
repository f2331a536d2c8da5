package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/orlop-storage/orlop/core/admin"
)

func TestWhoUsesAVolume(t *testing.T) {
	pvsOfShare := func(tenants ...string) (users []admin.VolumeUser) {
		for _, tenant := range tenants {
			pv := admin.Ref{Kind: "PersistentVolume", Name: "home-" + tenant}
			users = append(users, admin.VolumeUser{Ref: pv, Share: "home", Tenant: tenant})
		}
		return users
	}
	foreign := admin.VolumeUser{Ref: admin.Ref{Kind: "PersistentVolume", Name: "by-hand"}}
	for want, volume := range map[string]admin.Volume{
		"nobody":                       {Unused: true},
		"unknown":                      {},
		"it is mapped to n1":           {InUse: "is mapped to n1"},
		"share/home (a, b, c)":         {Users: pvsOfShare("c", "a", "b", "a")},
		"share/home (a, b, c, 2 more)": {Users: pvsOfShare("a", "b", "c", "d", "e")},
		"persistentvolume/by-hand; share/home (a)": {Users: append(pvsOfShare("a"), foreign)},
	} {
		assert.Equal(t, want, usedBy(volume))
	}
}
