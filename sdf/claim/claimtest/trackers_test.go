package claimtest_test

import (
	"errors"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/sdf"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/rtrackers/offsetrange"

	"example.com/recbeam.git/sdf/claim/claimtest"
)

// flawed is the stock tracker with one flaw.
type flawed struct {
	*offsetrange.Tracker
	flaw string
}

func (f *flawed) TryClaim(pos any) bool {
	end := f.GetRestriction().(span).End
	if f.flaw == "refuses its last position" && pos == end-1 {
		return f.Tracker.TryClaim(end)
	}
	return f.Tracker.TryClaim(pos) || f.flaw == "grants its end" && pos == end
}

func (f *flawed) GetError() error {
	if f.flaw == "reports unclaimed work as an error" && !f.IsDone() {
		return errors.New("not done")
	}
	return nil
}

func (f *flawed) TrySplit(fraction float64) (any, any, error) {
	before := f.GetRestriction().(span)
	primary, residual, err := f.Tracker.TrySplit(fraction)
	rest, ok := residual.(span)
	if !ok {
		return primary, nil, err
	}
	switch f.flaw {
	case "splits at the last claim":
		rest.Start = max(rest.Start-1, before.Start)
	case "splits from the start":
		rest.Start = (before.Start + before.End) / 2
		f.Tracker = offsetrange.NewTracker(span{Start: before.Start, End: rest.Start})
		primary = f.GetRestriction()
	case "skips a position":
		rest.Start++
	case "drops the residual":
		return primary, nil, nil
	case "returns the old primary":
		primary = before
	case "panics":
		panic("boom")
	}
	return primary, rest, err
}

func everyOffset(r span) (all []int64) {
	for pos := r.Start; pos < r.End; pos++ {
		all = append(all, pos)
	}
	return all
}

func TestFlawedTrackers(t *testing.T) {
	for flaw, want := range map[string][]string{
		"none":                               nil,
		"refuses its last position":          {"the tracker refused 11, though its range [2, 12) owns it", "unable to claim position: 11"},
		"grants its end":                     {"which is outside its range", "doubled output"},
		"reports unclaimed work as an error": {"bad split: GetError, which Beam calls before a split"},
		"splits at the last claim":           {"overlap: TrySplit cut [2, 12) into", "doubled output"},
		"splits from the start":              {"overlap: TrySplit gave away [7, 12), though 7 was already claimed"},
		"skips a position":                   {"gap: TrySplit", "lost output"},
		"drops the residual":                 {"gap: TrySplit", "lost output"},
		"returns the old primary":            {"bad split: TrySplit returned the primary [2, 12)"},
		"panics":                             {"bad split: panic: boom"},
	} {
		t.Run(flaw, func(t *testing.T) {
			create := func(r span) *flawed { return &flawed{offsetrange.NewTracker(r), flaw} }
			wantReport(t, claimtest.CheckTracker(t.Context(), span{Start: 2, End: 12}, create, everyOffset), want...)
		})
	}
}

// unlockedFn hands Beam the stock tracker with no lock.
type unlockedFn struct{ wholeFile }

func (*unlockedFn) CreateTracker(r span) *offsetrange.Tracker { return offsetrange.NewTracker(r) }

func (*unlockedFn) ProcessElement(rt *offsetrange.Tracker, _ string, emit func(int64)) error {
	return correct(sdf.NewLockRTracker(rt), func(batch ...int64) { emit(batch[0]) })
}

func TestTrackerWithNoLock(t *testing.T) {
	wantReport(t, claimtest.Check(t.Context(), &unlockedFn{}, "f"), "no locking")
}
