package testbed

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"strconv"
	"syscall"
)

// Loopback is the only address of this machine that the testbed binds.
const Loopback = "127.0.0.1"

// Port is a TCP port on loopback.
type Port int

func (p Port) String() string { return strconv.Itoa(int(p)) }

// Addr returns the port as host:port.
func (p Port) Addr() string { return net.JoinHostPort(Loopback, p.String()) }

// FreePort reserves a port until t ends, so a server can restart on it.
//
// The port is below the range from which the kernel serves clients and ":0",
// and the reservation is the UDP port of the same number, which every other
// testbed on the machine also asks for first.
func FreePort(t T) Port {
	t.Helper()
	const first, count = 20000, 12000
	for range 1000 {
		port := Port(first + rand.IntN(count))
		reservation, err := net.ListenPacket("udp4", port.Addr())
		if err != nil {
			continue
		}
		if portUnused(port) {
			t.Cleanup(func() { _ = reservation.Close() })
			if machine := machineOf(t); machine != nil {
				machine.Forward(t, port)
			}
			return port
		}
		Must(t, reservation.Close())
	}
	Must(t, errors.New("found no free port on "+Loopback))
	return 0
}

func portUnused(port Port) bool {
	// A child that is forked just now would hold a listener until it execs.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	listener, err := net.Listen("tcp4", port.Addr())
	return err == nil && listener.Close() == nil
}

// Get returns the body at url, or an error unless the status is 200.
func Get(client *http.Client, url string) ([]byte, error) {
	resp, err := client.Get(url)
	if err != nil {
		return nil, err
	}
	defer func() { _ = resp.Body.Close() }()
	body, err := io.ReadAll(resp.Body)
	if err == nil && resp.StatusCode != http.StatusOK {
		err = fmt.Errorf("GET %s: %s: %s", url, resp.Status, body)
	}
	return body, err
}

// Answers returns a check, for [Process.Await], that url answers with 200.
func Answers(client *http.Client, url string) func() error {
	return func() error {
		_, err := Get(client, url)
		return err
	}
}

// PlainClient is an HTTP client that uses no proxy and does not wait for ever. It asks for no
// compression, which would count as the work of a program that is measured.
var PlainClient = &http.Client{Transport: &http.Transport{DisableCompression: true}, Timeout: Patience / 4}
