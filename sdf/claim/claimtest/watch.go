package claimtest

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"sync"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/sdf"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/rtrackers/offsetrange"
)

// A watch follows the claims and splits of one tracker.
type watch struct {
	run  *run
	rt   sdf.RTracker // the tracker itself, inside any lock
	lock *sync.Mutex  // the LockRTracker's, if there is one; it keeps splits apart and guards the rest

	last, previous any // the latest attempted claims
	granted        any // the latest granted claim
}

func (r *run) watch(ctx context.Context, rt sdf.RTracker) *watch {
	w := &watch{run: r, rt: rt, lock: new(sync.Mutex)}
	if lock, ok := rt.(*sdf.LockRTracker); ok {
		w.lock, w.rt = &lock.Mu, lock.Rt
		if !r.blind {
			lock.Rt = &spy{RTracker: w.rt, watch: w, ctx: ctx}
		}
	}
	return w
}

func (w *watch) locked(f func()) {
	w.lock.Lock()
	defer w.lock.Unlock()
	f()
}

func (w *watch) describe() string {
	text := "in " + show(w.rt.GetRestriction())
	switch {
	case w.previous != nil:
		return fmt.Sprintf("%s, whose last claims were %s and %s", text, show(w.previous), show(w.last))
	case w.last != nil:
		return fmt.Sprintf("%s, whose only claim was %s", text, show(w.last))
	}
	return text
}

// split does what Beam's harness does when a runner asks for a split, and queues the residual.
func (w *watch) split(fraction float64) (primary, residual any) {
	err := w.run.protect(func() (err error) {
		if err := w.rt.GetError(); err != nil {
			return fmt.Errorf("GetError, which Beam calls before a split, returned: %w", err)
		}
		if w.rt.IsDone() {
			return nil
		}
		before := w.rt.GetRestriction()
		if primary, residual, err = w.rt.TrySplit(fraction); err == nil {
			w.checkSplit(before, primary, residual)
		}
		return err
	})
	if err != nil {
		w.run.violate(badSplit, "%v", err)
		return nil, nil
	}
	if residual != nil {
		w.run.addResidual(residual)
	}
	return primary, residual
}

func (w *watch) checkSplit(before, primary, residual any) {
	kept := w.rt.GetRestriction()
	if residual != nil && primary != nil && !reflect.DeepEqual(primary, kept) {
		w.run.violate(badSplit, "TrySplit returned the primary %s, but the tracker now holds %s", show(primary), show(kept))
	}
	parts := []any{kept}
	if residual != nil {
		parts = append(parts, residual)
	}
	w.run.checkTiling("TrySplit", before, parts)
	rest, isRange := residual.(offsetrange.Restriction)
	if pos, ok := w.granted.(int64); ok && isRange && rest.Start <= pos && pos < rest.End {
		w.run.violate(overlap, "TrySplit gave away %s, though %d was already claimed; split after the last claim", show(rest), pos)
	}
}

func (r *run) checkInitialSplits(whole any, splits []any) {
	if len(splits) == 0 {
		r.violate(badSplit, "SplitRestriction returned nothing, which fails on the direct runner; return the restriction itself")
	}
	r.checkTiling("SplitRestriction", whole, splits)
}

// checkTiling checks that offset ranges cover whole exactly once. Nothing is known of other restriction types.
func (r *run) checkTiling(method string, whole any, parts []any) {
	all, ok := whole.(offsetrange.Restriction)
	if !ok || all.Start >= all.End {
		return
	}
	var ranges []offsetrange.Restriction
	for _, part := range parts {
		if part, ok := part.(offsetrange.Restriction); ok && part.Start < part.End {
			ranges = append(ranges, part)
		}
	}
	slices.SortFunc(ranges, func(a, b offsetrange.Restriction) int { return cmp.Compare(a.Start, b.Start) })
	next := all.Start
	for _, part := range append(ranges, offsetrange.Restriction{Start: all.End, End: all.End}) {
		switch {
		case part.Start > next:
			r.violate(gap, "%s cut %s into %s, which leaves out [%d, %d)", method, show(all), showAll(parts), next, part.Start)
		case part.Start < next:
			r.violate(overlap, "%s cut %s into %s, which overlap each other or a neighbour at %d", method, show(all), showAll(parts), part.Start)
		}
		next = max(next, part.End)
	}
}

// checkClaim holds a tracker over an offset range to its contract.
func (w *watch) checkClaim(pos any, granted bool) {
	offset, isOffset := pos.(int64)
	r, isRange := w.rt.GetRestriction().(offsetrange.Restriction)
	if !isOffset || !isRange || w.rt.GetError() != nil {
		return
	}
	last, started := w.granted.(int64)
	inOrder, inside := !started || offset > last, r.Start <= offset && offset < r.End
	switch {
	case granted && !inOrder:
		w.run.violate(badClaim, "the tracker granted %d after %d; positions must be claimed in order", offset, last)
	case granted && !inside:
		w.run.violate(badClaim, "the tracker granted %d, which is outside its range %s", offset, show(r))
	case !granted && inside && inOrder:
		w.run.violate(badClaim, "the tracker refused %d, though its range %s owns it", offset, show(r))
	}
}

// A spy sits between a LockRTracker and its tracker, where it sees each claim under the lock.
type spy struct {
	sdf.RTracker
	watch *watch
	ctx   context.Context
}

func (s *spy) TryClaim(pos any) bool {
	if err := s.ctx.Err(); err != nil {
		panic(err) // The only way to stop a DoFn that claims for ever.
	}
	w := s.watch
	w.run.reach(claimEvent, true)
	granted := s.RTracker.TryClaim(pos)
	w.checkClaim(pos, granted)
	w.previous, w.last = w.last, pos
	if granted {
		w.granted = pos
	}
	return granted
}

func (s *spy) IsBounded() bool {
	boundable, ok := s.RTracker.(sdf.BoundableRTracker)
	return !ok || boundable.IsBounded()
}

// Unwrap lets package claim find its own tracker.
func (s *spy) Unwrap() sdf.RTracker { return s.RTracker }
