package azureblob

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/core/provider"
)

// loseContainer deletes a container as a person would, and has the provider notice.
func (s *stub) loseContainer(t *testing.T, name string) {
	s.wait(time.Hour)
	s.with(func() { s.remove(name) })
	require.NoError(t, s.check(t, s.backend("main")))
}

func TestAContainerThatAzureCanRestoreIsNotMadeAgain(t *testing.T) {
	s, volume := newStub(t), volumeOf("census", "")
	s.softDelete = true
	require.True(t, s.ensure(t, volume).Created)
	s.loseContainer(t, "census")

	held := s.ensure(t, volume)
	require.True(t, held.SoftDeleted)
	assert.Equal(t, provider.CodeNotFound, held.Err.Code)
	assert.Contains(t, held.Err.Message,
		"az storage container restore --account-name acct1 --name census --deleted-version 01D0")
	assert.Nil(t, s.metadata("census"))
	assert.True(t, s.ensure(t, volumeOf("cen", "")).Created, "a name that only starts alike is free")

	s.undelete()
	assert.Equal(t, provider.VolumeResult{}, s.ensure(t, volume))

	s.loseContainer(t, "census")
	volume.ReplaceDeleted = true
	assert.Equal(t, provider.VolumeResult{Created: true}, s.ensure(t, volume))
}

func TestADeletionSinceTheLastCheckIsSeen(t *testing.T) {
	s := newStub(t)
	s.softDelete = true
	require.NoError(t, s.check(t, s.backend("main")))
	s.put("census", map[string]string{})
	s.with(func() { s.remove("census") })
	assert.True(t, s.ensure(t, volumeOf("census", "")).SoftDeleted)
}

func TestManyNewContainersShareOneListingOfTheDeleted(t *testing.T) {
	s := newStub(t)
	s.softDelete = true
	s.put("lost", map[string]string{})
	s.with(func() { s.remove("lost") })
	for i := range 20 {
		require.True(t, s.ensure(t, volumeOf(fmt.Sprint("team-", i), "")).Created)
	}
	s.drain()
	require.True(t, s.ensure(t, volumeOf("next", "")).Created)
	assert.Equal(t, []string{"PUT next"}, s.drain())
	assert.True(t, s.ensure(t, volumeOf("lost", "")).SoftDeleted)

	s.with(func() { s.remove("next") })
	s.wait(2 * time.Second)
	require.NoError(t, s.check(t, s.backend("main")))
	assert.True(t, s.ensure(t, volumeOf("next", "")).SoftDeleted, "one that was made since the listing")
}

func TestOnlyOrlopsOwnLastDeletionFreesTheName(t *testing.T) {
	s, volume := newStub(t), volumeOf("census", "")
	s.softDelete = true
	require.True(t, s.ensure(t, volume).Created)
	require.NoError(t, s.delete(t, volume))
	require.True(t, s.ensure(t, volume).Created)

	s.loseContainer(t, "census")
	assert.Contains(t, s.ensure(t, volume).Err.Message, "--deleted-version 01D1")

	// It comes back with Orlop's note of a deletion, which is not the next one.
	s.undelete()
	require.NoError(t, s.delete(t, volume))
	s.undelete()
	s.loseContainer(t, "census")
	assert.True(t, s.ensure(t, volume).SoftDeleted)
}

func TestNothingIsMadeWhileDeletedContainersCannotBeListed(t *testing.T) {
	s := newStub(t)
	s.fail("GET deleted", failure{status: http.StatusInternalServerError, code: "InternalError"})
	assert.Equal(t, provider.CodeUnavailable, s.ensure(t, volumeOf("census", "")).Err.Code)
	assert.Nil(t, s.metadata("census"))
}

func TestAzureStackHubIsServed(t *testing.T) {
	s := newStub(t)
	s.newest = "2019-07-07"
	require.True(t, s.ensure(t, volumeOf("first", "")).Created)
	s.drain()
	require.True(t, s.ensure(t, volumeOf("second", "")).Created)
	assert.Equal(t, []string{"PUT second"}, s.drain(), "it is asked about soft delete once")
	assert.NoError(t, s.delete(t, volumeOf("first", "")))
}

func TestALeaseOfSomeoneElseDelaysADeletion(t *testing.T) {
	s, volume := newStub(t), volumeOf("census", "")
	require.True(t, s.ensure(t, volume).Created)
	s.fail("PUT lease", failure{status: http.StatusConflict, code: "LeaseAlreadyPresent"})
	assert.Equal(t, provider.CodeInUse, provider.CodeOf(s.delete(t, volume)))
	assert.NotContains(t, s.metadata("census"), "orlop_deleted_at")
}
