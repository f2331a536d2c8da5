// Package e2e runs the real orlop binary and its plugins against a real control
// plane, under the RBAC rules that `orlop manifests` prints.
//
// A package's tests share one cluster, and keep apart by using distinct names:
//
//	func TestMain(m *testing.M) {
//		e2e.Main(m, e2e.Options{Providers: []string{"azure-blob"}})
//	}
//
//	var storage = e2e.Once(func(t testbed.T) *azurite.Server {
//		return azurite.Start(t, azurite.Options{})
//	})
//
//	func TestRestartSendsNoWrite(t *testing.T) {
//		env := e2e.Shared(t)
//		host := env.SharedHost()
//		env.Apply(fmt.Sprintf(manifests, storage(t).Endpoint("acct1")))
//		env.WaitReady(&v1alpha1.Share{ObjectMeta: e2e.Named("census")})
//		host.WaitIdle()
//
//		mark := env.Mark()
//		host.Restart()
//		host.WaitIdle()
//		assert.Empty(t, host.Writes(mark))
//	}
//
// Methods fail the test that their receiver was made for, so a subtest takes its
// own with [Env.For] or [Host.For]. Pass -count=1 to go test, whose cache does
// not see changes to the binaries.
package e2e
