// Package arraysim simulates the REST service of an IBM Storage Virtualize
// array, as far as hosts and volumes need it.
//
// It is strict: what an array is not known to accept is refused. It shares no
// code with the client that it tests. Each fact that could not be confirmed is
// a [Quirk], and a [Hook] can disturb any call. With [Options.ISCSI] the hosts'
// IQNs are the access list of a real iSCSI target.
package arraysim

import (
	"cmp"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

// Options describe an array. The zero value is an NVMe-capable array at
// firmware 8.5, with a real array's limits, on a free loopback port.
type Options struct {
	// ID is the system's id. The default is random.
	ID string
	// Name defaults to "fs1".
	Name string
	// Username and Password default to "orlop" and a random word.
	Username, Password string
	// Firmware is a level such as "8.5.0.2". It decides the URL roots, the
	// protocol names and whether there are port sets.
	Firmware string
	// Listen is a loopback host:port. The default is 127.0.0.1:0.
	Listen string
	// Listener replaces Listen, for an address in the real node's closed network.
	Listener net.Listener
	Quirks   []Quirk
	Limits   Limits
	// Pools defaults to p1, a data reduction pool of 10 TiB.
	Pools []Pool
	// ISCSI starts a real target. See [ISCSIAvailable].
	ISCSI bool
}

// Array is a running simulator. Its methods may be called at any time.
type Array struct {
	options     Options
	firmware    []int
	address     netip.AddrPort
	certificate tls.Certificate
	server      *http.Server
	target      *iscsiTarget
	signingKey  []byte

	// running is held by the command that is being run.
	running sync.Mutex

	mu       sync.Mutex
	password string
	tokens   map[string]*token
	meter    meter
	faults   faults
	calls    []Call
	stats    Stats
	hosts    []*Host
	lastID   int
	volumes  []*Volume
	// made counts the volumes that there have ever been.
	made int
}

// Start starts an array. Close it when done.
func Start(options Options) (*Array, error) {
	options.ID = cmp.Or(options.ID, "00000204"+randomHex(4))
	options.Name = cmp.Or(options.Name, "fs1")
	options.Username = cmp.Or(options.Username, "orlop")
	options.Password = cmp.Or(options.Password, rand.Text())
	options.Firmware = cmp.Or(options.Firmware, "8.5.0.2")
	options.Limits = options.Limits.withDefaults()
	if options.Pools == nil {
		options.Pools = []Pool{{Name: "p1", Bytes: 10 << 40, DataReduction: true}}
	}
	a := &Array{
		options: options, password: options.Password, tokens: map[string]*token{}, lastID: -1,
		signingKey: []byte(rand.Text()),
	}

	var err error
	if a.firmware, err = parseLevel(options.Firmware); err != nil {
		return nil, err
	}
	listener, err := options.listen()
	if err != nil {
		return nil, err
	}
	a.address = netip.MustParseAddrPort(listener.Addr().String())
	if a.certificate, err = selfSigned(a.address.Addr()); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	if options.ISCSI {
		if a.target, err = startTarget(a.targetIQN(1)); err != nil {
			return nil, errors.Join(err, listener.Close())
		}
	}
	a.server = &http.Server{
		Handler:           http.HandlerFunc(a.serve),
		TLSConfig:         &tls.Config{Certificates: []tls.Certificate{a.certificate}, MinVersion: tls.VersionTLS12},
		ReadHeaderTimeout: time.Minute,
		// Some tests provoke failed TLS handshakes, so do not log them.
		ErrorLog: slog.NewLogLogger(slog.DiscardHandler, slog.LevelError),
	}
	go func() { _ = a.server.ServeTLS(listener, "", "") }()
	return a, nil
}

func (o Options) listen() (net.Listener, error) {
	if o.Listener != nil {
		return o.Listener, nil
	}
	address, err := netip.ParseAddrPort(cmp.Or(o.Listen, "127.0.0.1:0"))
	if err != nil || !address.Addr().IsLoopback() {
		return nil, fmt.Errorf("listen address %q is not a loopback address and port", o.Listen)
	}
	return net.ListenTCP("tcp", net.TCPAddrFromAddrPort(address))
}

// New starts an array that lasts as long as the test.
func New(t testing.TB, options Options) *Array {
	t.Helper()
	if options.ISCSI {
		testbed.Optional(t, ISCSIAvailable())
	}
	a, err := Start(options)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, a.Close()) })
	return a
}

// Close stops the array and its iSCSI target.
func (a *Array) Close() error {
	err := a.server.Close()
	if a.target != nil {
		err = errors.Join(err, a.target.stop())
	}
	return err
}

// ID returns the system's id.
func (a *Array) ID() string { return a.options.ID }

// Address returns the management address, without a port.
func (a *Array) Address() string { return a.address.Addr().String() }

// Port returns the port of the REST service.
func (a *Array) Port() int { return int(a.address.Port()) }

// Secret returns the data of the CSI driver's Secret for this array.
func (a *Array) Secret() map[string]string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return map[string]string{"username": a.options.Username, "password": a.password, "management_address": a.Address()}
}

// SecretWithPort is [Array.Secret] with the port in the address, so that one
// policy can reach several arrays.
func (a *Array) SecretWithPort() map[string]string {
	secret := a.Secret()
	secret["management_address"] = net.JoinHostPort(a.Address(), strconv.Itoa(a.Port()))
	return secret
}

// PolicyConfig returns the config of a HostPolicy that trusts this array and
// keeps just within its command limit.
func (a *Array) PolicyConfig() string {
	return fmt.Sprintf(`{"port":%d,"fingerprint":%q,"commandsPerSecond":%d}`,
		a.Port(), a.Fingerprint(), max(1, a.options.Limits.CommandsPerSecond*9/10))
}

func (a *Array) has(quirk Quirk) bool { return slices.Contains(a.options.Quirks, quirk) }

// since reports whether the firmware is at least the given level.
func (a *Array) since(level ...int) bool { return slices.Compare(a.firmware, level) >= 0 }

func (a *Array) targetIQN(node int) string {
	return fmt.Sprintf("iqn.1986-03.com.ibm:2145.%s.node%d", a.options.Name, node)
}

func parseLevel(text string) ([]int, error) {
	level := make([]int, 4)
	if _, err := fmt.Sscanf(text, "%d.%d.%d.%d", &level[0], &level[1], &level[2], &level[3]); err != nil {
		return nil, fmt.Errorf("firmware %q is not four numbers such as 8.5.0.2", text)
	}
	return level, nil
}

func randomHex(bytes int) string {
	random := make([]byte, bytes)
	_, _ = rand.Read(random)
	return fmt.Sprintf("%X", random)
}
