package account

import (
	"sync"
	"time"
)

const (
	// A listing of the whole account is made once bulkNames containers are new within bulkWindow, and is
	// used for the rest of that window.
	bulkNames  = 16
	bulkWindow = 30 * time.Second
	// listedPerRequest is how many listed containers cost about as much as one request. A large
	// account is listed only for that many more new containers.
	listedPerRequest = 100
)

// usedNames lets one listing answer for many new containers, in place of a request for each.
type usedNames struct {
	mu    sync.Mutex
	since time.Time
	names map[string]bool
	asked int
	// tried says that a listing was attempted in this window, and complete that names holds it.
	tried, complete bool
}

// neverUsed is false where it cannot tell. containers is how many the account has.
func (u *usedNames) neverUsed(name string, now time.Time, containers int, list func() ([]string, bool)) bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	if now.Sub(u.since) > bulkWindow {
		u.since, u.names, u.asked, u.tried, u.complete = now, map[string]bool{}, 0, false, false
	}
	if u.asked++; !u.tried && u.asked >= max(bulkNames, containers/listedPerRequest) {
		var names []string
		names, u.complete = list()
		for _, listed := range names {
			u.names[listed] = true
		}
		u.tried = true
	}
	used := u.names[name]
	u.names[name] = true
	return u.complete && !used
}
