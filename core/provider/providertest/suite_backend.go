package providertest

import "github.com/orlop-storage/orlop/core/provider"

// The checks of BackendChecker, which the volume and archive suites share.

func (t *checkRun) checkBackendID(backend provider.Backend) {
	checker := as[provider.BackendChecker](t)
	id := must(t, checker.CheckBackend, provider.CheckBackendRequest{Backend: backend}).ID
	t.recordOutput(id)
	t.require(id != "", "CheckBackend returned no ID")

	backend.Name += "-twin"
	if backend.Secret.Name != "" {
		backend.Secret.Name += "-twin"
	}
	twin := must(t, checker.CheckBackend, provider.CheckBackendRequest{Backend: backend}).ID
	t.require(twin == id,
		"two Backends that differ only in their name and their Secret's have the IDs %q and %q", id, twin)
}

func (t *checkRun) checkUnknownConfigKey(backend provider.Backend) {
	backend.Name += "-mistyped"
	backend.Config = t.withUnknownKey(backend.Config)
	_, err := try(t, as[provider.BackendChecker](t).CheckBackend, provider.CheckBackendRequest{Backend: backend})
	t.requireCode("CheckBackend with an unknown config key", err, provider.CodeInvalid)
}

// checkWrongCredentials keeps the Backend's name, so that a provider which goes
// on using the client that it has for that name is caught.
func (t *checkRun) checkWrongCredentials(backend provider.Backend) {
	checker := as[provider.BackendChecker](t)
	wrong := backend
	wrong.Credentials = t.wrongCredentials()
	_, err := try(t, checker.CheckBackend, provider.CheckBackendRequest{Backend: wrong})
	t.requireCode("CheckBackend with wrong credentials", err, provider.CodeDenied)
	must(t, checker.CheckBackend, provider.CheckBackendRequest{Backend: backend})
}

func (t *checkRun) wrongCredentials() provider.Credentials {
	if t.fixture.WrongCredentials == nil {
		t.stopIf(skip("the fixture has no wrong credentials"))
	}
	return t.fixture.WrongCredentials
}
