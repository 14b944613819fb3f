package claim

import (
	"fmt"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/sdf"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/rtrackers/offsetrange"
)

// NewTracker returns a tracker for r that claims and splits as Beam's
// offsetrange.Tracker does, is safe for dynamic splits, and explains a bad
// claim. Positions are int64.
func NewTracker(r offsetrange.Restriction) *sdf.LockRTracker {
	return sdf.NewLockRTracker(&tracker{Tracker: *offsetrange.NewTracker(r)})
}

// Try is rt.TryClaim(pos). On a tracker from [NewTracker] it saves the
// allocation that passing pos as an interface costs, which counts in a loop
// over small records.
func Try(rt *sdf.LockRTracker, pos int64) bool {
	t, ok := rt.Rt.(*tracker)
	if !ok {
		return rt.TryClaim(pos)
	}
	rt.Mu.Lock()
	ok = t.try(pos)
	rt.Mu.Unlock()
	return ok
}

// tracker leaves every decision to the stock tracker, and remembers what that
// one keeps private in order to explain a refusal. The LockRTracker around it
// guards all its fields.
type tracker struct {
	offsetrange.Tracker
	last    int64 // the last legal claim, granted or not; valid if started
	started bool
	refused bool  // last lay at or past the end
	err     error // the first illegal claim
}

// TryClaim implements sdf.RTracker.
func (t *tracker) TryClaim(pos any) bool {
	offset, ok := pos.(int64)
	if !ok {
		t.rejectType(pos)
		return false
	}
	return t.try(offset)
}

func (t *tracker) try(pos int64) bool {
	if t.err == nil && t.Tracker.TryClaim(pos) {
		t.last, t.started = pos, true
		return true
	}
	t.explainRefusal(pos)
	return false
}

func (t *tracker) rejectType(pos any) {
	if t.err == nil {
		t.err = fmt.Errorf("position %v has type %T; claim an int64", pos, pos)
	}
}

func (t *tracker) explainRefusal(pos int64) {
	if t.err != nil {
		return
	}
	r := t.restriction()
	switch {
	case t.Tracker.GetError() == nil:
		t.last, t.started, t.refused = pos, true, true
	case t.started && pos <= t.last:
		t.err = outOfOrder(pos, t.last, r)
	case t.refused:
		t.err = afterRefusal(pos, t.last, r)
	default:
		t.err = beforeStart(pos, r)
	}
}

// GetError implements sdf.RTracker. It never reports unclaimed work, because
// Beam also calls it before each split, when such work is normal.
func (t *tracker) GetError() error { return t.err }

// IsDone implements sdf.RTracker.
func (t *tracker) IsDone() bool { return t.err == nil && t.Tracker.IsDone() }

// GetProgress implements sdf.RTracker. The stock tracker reports negative
// remaining work once a position past the end has been tried.
func (t *tracker) GetProgress() (done, remaining float64) {
	size := max(t.restriction().Size(), 0)
	done, _ = t.Tracker.GetProgress()
	done = min(done, size)
	return done, size - done
}

func (t *tracker) restriction() offsetrange.Restriction {
	return t.GetRestriction().(offsetrange.Restriction)
}

// unclaimed returns the range that Python's tracker would report: it starts at
// the last attempted claim, if there was one.
func (t *tracker) unclaimed() offsetrange.Restriction {
	r := t.restriction()
	if t.started {
		r.Start = t.last
	}
	return r
}
