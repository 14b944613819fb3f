package claimtest

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/sdf"
)

// CheckTracker is [Check] for a tracker that has no DoFn yet. It drives the
// trackers that create returns with a correct DoFn, which claims and emits each
// position of its restriction.
//
// positions lists the positions that a restriction owns, in the order in which
// they are claimed. Claiming all of them must leave the tracker done. Of the
// options, only [Seed] has a use here.
func CheckTracker[R, P any, T sdf.RTracker](ctx context.Context, whole R, create func(R) T, positions func(R) []P, opts ...Option) error {
	s := &trackerSubject[R, P]{whole: whole, positions: positions, create: func(r R) sdf.RTracker { return create(r) }}
	cfg := newConfig(append([]Option{Want(positions(whole))}, opts...))
	return (&checker{subject: s, cfg: cfg}).check(ctx)
}

// A trackerSubject is both a subject and, once emit is set, one of its bundles.
type trackerSubject[R, P any] struct {
	whole     R
	create    func(R) sdf.RTracker
	positions func(R) []P
	emit      func(int, any)
}

func (s *trackerSubject[R, P]) restrictions(context.Context, bool) (any, []any, error) {
	return s.whole, []any{s.whole}, nil
}

func (s *trackerSubject[R, P]) start(_ context.Context, emit func(int, any)) (bundle, error) {
	b := *s
	b.emit = emit
	return &b, nil
}

// tracker adds a lock, through which the claims can be watched.
func (s *trackerSubject[R, P]) tracker(_ context.Context, restriction any) (sdf.RTracker, error) {
	rt := s.create(restriction.(R))
	if _, locked := rt.(*sdf.LockRTracker); locked {
		return rt, nil
	}
	return sdf.NewLockRTracker(rt), nil
}

func (s *trackerSubject[R, P]) process(_ context.Context, rt sdf.RTracker) (sdf.ProcessContinuation, error) {
	owned := func() []P { return s.positions(rt.GetRestriction().(R)) }
	for _, pos := range owned() {
		if rt.TryClaim(pos) {
			s.emit(0, pos)
			continue
		}
		if slices.ContainsFunc(owned(), func(p P) bool { return reflect.DeepEqual(p, pos) }) {
			return nil, fmt.Errorf("unable to claim position: %s, which the restriction owns", show(pos))
		}
		break
	}
	return nil, nil
}

func (*trackerSubject[R, P]) finish(context.Context) error   { return nil }
func (*trackerSubject[R, P]) teardown(context.Context) error { return nil }
