package testbed

import (
	"errors"
	"fmt"
	"time"
)

// Patience is how long every wait lasts. It is sized for an overloaded
// machine; a wait that succeeds returns at once.
const Patience = 2 * time.Minute

// hopeless marks an error after which [Poll] must not retry.
type hopeless struct{ error }

// Hopeless makes [Poll] return err at once.
func Hopeless(err error) error { return hopeless{err} }

// Poll calls check until it returns nil. After [Patience] it gives up with
// check's last error.
func Poll(check func() error) error {
	deadline := time.Now().Add(Patience)
	for pause := 10 * time.Millisecond; ; pause = min(pause*3/2, 250*time.Millisecond) {
		err := check()
		if err == nil {
			return nil
		}
		if final, ok := errors.AsType[hopeless](err); ok {
			return final.error
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("still not so after %s: %w", Patience, err)
		}
		time.Sleep(pause)
	}
}
