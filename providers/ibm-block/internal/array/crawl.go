package array

import (
	"context"
	"strconv"
	"time"

	"github.com/orlop-storage/orlop/core/provider"
)

const (
	// longestForegroundRead is how long a caller reads hosts for the index, before that is
	// left to the background.
	longestForegroundRead = 2 * time.Second
	// longestPause caps the RetryAfter that a caller gets while hosts are read in the background.
	longestPause = 15 * time.Second
	// rescanGap is the least time between two rescans of all hosts.
	rescanGap = 10 * time.Minute
	// On an array with at least manyHosts hosts, the last list of hosts is reused for a time
	// that grows with their number: listLifePerHost for each host, so 2 s for 1,000.
	manyHosts       = 32
	listLifePerHost = 2 * time.Millisecond

	// A list of more than longestList objects can restart the array's REST
	// service. From nearlyTooMany hosts on, they are read by id instead.
	longestList   = 2000
	nearlyTooMany = longestList - 10
	// mostHosts is the array's limit, so every id is below it.
	mostHosts = 2048
)

// list finds out which hosts are new, changed or gone.
func (a *Array) list(ctx context.Context) error {
	started := time.Now()
	byID := len(a.index.hosts) >= nearlyTooMany
	if a.index.listed.IsZero() {
		// The number of hosts is unknown, so a first list might be too long. The array gives out the
		// lowest free id, from 0, so a host with the id longestList is a sign that there are too many.
		if _, err := a.read(ctx, strconv.Itoa(longestList)); err != nil {
			return err
		}
		byID = a.index.hasIDFrom(longestList)
	}
	if byID {
		a.markUnknownIDsUnread()
	} else if err := a.listByName(ctx); err != nil {
		return err
	}
	a.index.listed = started
	return nil
}

func (a *Array) listByName(ctx context.Context) error {
	rows, err := a.client.List(ctx, "lshost", "", nil)
	if err != nil {
		return err
	}
	listed := make([]summary, len(rows))
	for i, row := range rows {
		if listed[i] = summaryOf(row); listed[i].name == "" {
			return provider.Errorf(provider.CodeUnavailable, "array %s listed a host without a name", a.Name)
		}
	}
	a.index.applyListing(listed)
	return nil
}

func (a *Array) markUnknownIDsUnread() {
	for id := range mostHosts {
		a.index.unread[strconv.Itoa(id)] = true
	}
	for _, h := range a.index.hosts {
		delete(a.index.unread, h.id)
	}
}

// catchUp completes the index, with a list of hosts no older than asOf.
func (a *Array) catchUp(ctx context.Context, asOf time.Time) error {
	if err := a.readUnread(ctx); err != nil || !a.index.listed.Before(asOf) {
		return err
	}
	// Reading by id takes so long that the caller would be told to retry each time.
	if len(a.index.hosts) >= nearlyTooMany && time.Since(a.index.listed) < recent {
		return nil
	}
	if err := a.list(ctx); err != nil {
		return err
	}
	return a.readUnread(ctx)
}

// checkAbsence updates the index for a host that it lacks. On an array with many hosts, it
// reads just that name if the list is recent, since listing all hosts for each new one would
// cost the square of their number. The array still refuses a port that was taken meanwhile.
func (a *Array) checkAbsence(ctx context.Context, name string, asOf time.Time) error {
	hosts, listed := len(a.index.hosts), a.index.listed
	if listed.Before(asOf) && hosts >= manyHosts && time.Since(listed) < time.Duration(hosts)*listLifePerHost {
		a.index.unread[name] = true
		return a.readUnread(ctx)
	}
	return a.catchUp(ctx, asOf)
}

// rescan reads every host again. A list does not show that a host's port was
// swapped for another, so this is the last resort when the array refuses a port
// that seems free.
func (a *Array) rescan(ctx context.Context) error {
	if time.Since(a.index.rescanned) > rescanGap {
		a.index.rescanned = time.Now()
		for name := range a.index.hosts {
			a.index.unread[name] = true
		}
	}
	return a.readUnread(ctx)
}

// readUnread reads the unread hosts if that is quick. Otherwise it has them
// read in the background, and fails with [provider.CodeThrottled]. It reads one
// in any case, so that the caller hears of it if the array is down.
func (a *Array) readUnread(ctx context.Context) error {
	for started := time.Now(); len(a.index.unread) > 0; {
		if err := a.readOne(ctx); err != nil {
			return err
		}
		left := time.Duration(len(a.index.unread)) * time.Second / time.Duration(a.client.Rate())
		if left > 0 && time.Since(started)+left > longestForegroundRead {
			if !a.index.crawling {
				a.index.crawling = true
				go a.crawl(context.WithoutCancel(ctx))
			}
			err := provider.Errorf(provider.CodeThrottled,
				"the hosts of array %s are being read, to learn which ports are taken", a.Name)
			err.RetryAfter = min(max(left, time.Second), longestPause)
			return err
		}
	}
	return nil
}

func (a *Array) readOne(ctx context.Context) error {
	for name := range a.index.unread {
		_, err := a.read(ctx, name)
		return err
	}
	return nil
}

// crawl takes the lock for one host at a time, so that callers get it in between. It
// stops at an error, which the next caller meets too; what was read is kept.
func (a *Array) crawl(ctx context.Context) {
	for more := true; more; {
		more, _ = withLock(ctx, a, func() (bool, error) {
			a.index.crawling = a.readOne(ctx) == nil && len(a.index.unread) > 0
			return a.index.crawling, nil
		})
	}
}
