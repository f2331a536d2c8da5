package providertest_test

import (
	"context"
	"fmt"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/core/provider/memprovider"
	"github.com/orlop-storage/orlop/core/provider/providertest"
)

func ExampleCheck() {
	// This backend takes any password, though the fixture says that it must not.
	careless := memprovider.New(memprovider.Options{})
	fixture := providertest.Fixture{
		Only:             []provider.Capability{provider.ServesVolumes},
		WrongCredentials: provider.Credentials{"password": "letmein"},
	}

	for _, result := range providertest.Check(context.Background(), careless, fixture) {
		if result.Err != nil {
			fmt.Printf("%s: %v\n", result.Suite, result.Err)
		}
	}
	// Output:
	// VolumeProvisioner: CheckBackend with wrong credentials succeeded, but must fail with code Denied
}

func ExampleParseFixture() {
	fixture, err := providertest.ParseFixture([]byte(`
apiVersion: orlop.dev/v1alpha1
kind: Backend
metadata: {name: research}
spec:
  provider: memory
  secretRef: {namespace: orlop-system, name: login}
  config: {account: research}
---
apiVersion: v1
kind: Secret
metadata: {name: login}
stringData: {password: correct-horse}
`))
	fmt.Println(string(fixture.Backend.Config), fixture.Backend.Credentials, err)
	// Output: {"account":"research"} credentials(password) <nil>
}
