package claimtest_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/sdf"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/rtrackers/offsetrange"

	"example.com/recbeam.git/sdf/claim"
	"example.com/recbeam.git/sdf/claim/claimtest"
)

type (
	span    = offsetrange.Restriction
	tracker = *sdf.LockRTracker
)

// The test file has records at these offsets, and ends at fileSize.
var offsets = []int64{0, 10, 25, 30, 70, 80, 85, 100, 110}

const fileSize = 120

// from returns the offsets of the records at or after the start of rt's range, then the end of the file.
func from(rt tracker) []int64 {
	i, _ := slices.BinarySearch(offsets, rt.GetRestriction().(span).Start)
	return append(slices.Clone(offsets[i:]), fileSize)
}

// wholeFile is the restriction half of a DoFn over the test file.
type wholeFile struct {
	split  func(span) []span
	create func(span) tracker
}

func (*wholeFile) CreateInitialRestriction(string) span     { return span{End: fileSize} }
func (*wholeFile) RestrictionSize(_ string, r span) float64 { return r.Size() }

func (f *wholeFile) SplitRestriction(_ string, r span) []span {
	if f.split != nil {
		return f.split(r)
	}
	return []span{r}
}

func (f *wholeFile) CreateTracker(r span) tracker {
	if f.create != nil {
		return f.create(r)
	}
	return sdf.NewLockRTracker(offsetrange.NewTracker(r))
}

// loopFn reads the test file with a given loop, and emits batches of offsets.
type loopFn struct {
	wholeFile
	loop func(rt tracker, emit func(...int64)) error
}

func (f *loopFn) ProcessElement(rt tracker, _ string, emit func([]int64)) error {
	return f.loop(rt, func(batch ...int64) { emit(batch) })
}

var byOffset = claimtest.Records(func(batch []int64) []int64 { return batch })

func correct(rt tracker, emit func(...int64)) error {
	for _, pos := range from(rt) {
		if !rt.TryClaim(pos) {
			break
		}
		emit(pos)
	}
	return nil
}

// inBatches calls each with up to three records at a time until it returns false, then claims the end.
func inBatches(each func(rt tracker, batch []int64, emit func(...int64)) bool) func(tracker, func(...int64)) error {
	return func(rt tracker, emit func(...int64)) error {
		all := from(rt)
		for batch := range slices.Chunk(all[:len(all)-1], 3) {
			if !each(rt, batch, emit) {
				return nil
			}
		}
		rt.TryClaim(int64(fileSize))
		return nil
	}
}

func claimed(rt tracker, batch []int64) []int64 {
	for i, pos := range batch {
		if !rt.TryClaim(pos) {
			return batch[:i]
		}
	}
	return batch
}

// wantReport checks that err has each of the phrases, or is nil if there are none.
func wantReport(t *testing.T, err error, phrases ...string) {
	t.Helper()
	if len(phrases) == 0 && err != nil {
		t.Errorf("got %v, want no violation", err)
	}
	for _, phrase := range phrases {
		if err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("got %v\nwant it to say %q", err, phrase)
		}
	}
}

func TestCorrectLoopsPass(t *testing.T) {
	batched := inBatches(func(rt tracker, batch []int64, emit func(...int64)) bool {
		mine := claimed(rt, batch)
		emit(mine...)
		return len(mine) == len(batch)
	})
	for _, file := range []wholeFile{{}, {create: claim.NewTracker, split: func(r span) []span { return r.SizedSplits(7) }}} {
		wantReport(t, claimtest.Check(t.Context(), &loopFn{file, correct}, "f", byOffset, claimtest.Want(offsets)))
		wantReport(t, claimtest.Check(t.Context(), &loopFn{file, batched}, "f", byOffset, claimtest.Want(offsets), claimtest.Seed(7)))
	}
}

func TestWrongBatchClaims(t *testing.T) {
	for _, tc := range []struct {
		name string
		each func(rt tracker, batch []int64, emit func(...int64)) bool
		want string
	}{
		{"claims the first record", func(rt tracker, batch []int64, emit func(...int64)) bool {
			ok := rt.TryClaim(batch[0])
			if ok {
				emit(batch...)
			}
			return ok
		}, "doubled output"},
		{"claims the last record", func(rt tracker, batch []int64, emit func(...int64)) bool {
			ok := rt.TryClaim(batch[len(batch)-1])
			if ok {
				emit(batch...)
			}
			return ok
		}, "lost output"},
		{"claims the first record, and trims the batch to the range as it then is", func(rt tracker, batch []int64, emit func(...int64)) bool {
			ok := rt.TryClaim(batch[0])
			end := rt.GetRestriction().(span).End
			emit(slices.DeleteFunc(slices.Clone(batch), func(pos int64) bool { return pos >= end })...)
			return ok
		}, "doubled output"},
		{"emits, then claims", func(rt tracker, batch []int64, emit func(...int64)) bool {
			emit(batch...)
			return len(claimed(rt, batch)) == len(batch)
		}, "doubled output"},
		{"drops the claimed part of a refused batch", func(rt tracker, batch []int64, emit func(...int64)) bool {
			ok := len(claimed(rt, batch)) == len(batch)
			if ok {
				emit(batch...)
			}
			return ok
		}, "lost output"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			err := claimtest.Check(t.Context(), &loopFn{loop: inBatches(tc.each)}, "f", byOffset)
			wantReport(t, err, tc.want, "schedule: split at")
			if err != nil && strings.Contains(err.Error(), "; split") {
				t.Errorf("one split is enough to show %v", err)
			}
		})
	}
}

func TestWrongLoops(t *testing.T) {
	// over is the correct loop over the wrong positions.
	over := func(positions func(rt tracker) []int64) func(tracker, func(...int64)) error {
		return func(rt tracker, emit func(...int64)) error {
			emit(claimed(rt, positions(rt))...)
			return nil
		}
	}
	for _, tc := range []struct {
		name string
		loop func(rt tracker, emit func(...int64)) error
		want []string
	}{
		{"takes a refusal for an error", func(rt tracker, emit func(...int64)) error {
			for _, pos := range from(rt) {
				if !rt.TryClaim(pos) && pos < fileSize {
					return fmt.Errorf("unable to claim position: %d", pos)
				}
			}
			return nil
		}, []string{"failed: in [0, 0), whose only claim was 0: unable to claim position: 0", "schedule: split at 0 before claim 1"}},
		{"rewinds", over(func(rt tracker) []int64 { return []int64{0, 10, 25, 10} }),
			[]string{"bad claim: in [0, 120), whose last claims were 25 and 10", "schedule: unsplit"}},
		{"ignores its start", over(func(tracker) []int64 { return append(slices.Clone(offsets), fileSize) }),
			[]string{"bad claim", "whose only claim was 0"}},
		{"never claims the end", over(func(rt tracker) []int64 { return offsets }), []string{"unclaimed work", "schedule: unsplit"}},
		{"claims the end early", over(func(rt tracker) []int64 { all := from(rt); return append(all[:min(4, len(all)-1)], fileSize) }),
			[]string{"unexpected output", "not among the 4 records the unsplit run gave"}},
		{"panics", func(tracker, func(...int64)) error { panic("boom") }, []string{"failed", "panic: boom"}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			wantReport(t, claimtest.Check(t.Context(), &loopFn{loop: tc.loop}, "f", byOffset), tc.want...)
		})
	}
}

func TestWantFindsWhatEveryScheduleLoses(t *testing.T) {
	fn := &loopFn{loop: func(rt tracker, emit func(...int64)) error {
		emit(claimed(rt, slices.DeleteFunc(from(rt), func(pos int64) bool { return pos == 70 }))...)
		return nil
	}}
	wantReport(t, claimtest.Check(t.Context(), fn, "f", byOffset))
	wantReport(t, claimtest.Check(t.Context(), fn, "f", byOffset, claimtest.Want(offsets)),
		"lost output: 1 missing from the 9 records wanted; the first is 70")
}

func TestScheduleIsShrunk(t *testing.T) {
	// Only a range that was cut at both ends goes wrong, which takes two splits. The first schedule to do so has many more.
	fn := &loopFn{loop: func(rt tracker, emit func(...int64)) error {
		err := correct(rt, emit)
		if r := rt.GetRestriction().(span); r.Start > 0 && r.End < fileSize {
			emit(-1)
		}
		return err
	}}
	err := claimtest.Check(t.Context(), fn, "f", byOffset)
	wantReport(t, err, "unexpected output")
	if n := strings.Count(fmt.Sprint(err), "split at"); n != 2 {
		t.Errorf("got %d splits, want 2, in %v", n, err)
	}
}

func TestWrongInitialSplits(t *testing.T) {
	for want, splits := range map[string][]span{
		"gap: SplitRestriction cut [0, 120) into {[0, 40) [50, 120)}, which leaves out [40, 50)": {{End: 40}, {Start: 50, End: 120}},
		"overlap: SplitRestriction":         {{End: 60}, {Start: 50, End: 120}},
		"SplitRestriction returned nothing": nil,
	} {
		fn := &loopFn{wholeFile{split: func(span) []span { return splits }}, correct}
		wantReport(t, claimtest.Check(t.Context(), fn, "f", byOffset), want, "schedule: initial splits")
	}
}

func TestGuardGivesPositionsUnderTheKit(t *testing.T) {
	fn := &loopFn{wholeFile{create: claim.NewTracker}, func(rt tracker, _ func(...int64)) (err error) {
		defer claim.Finish(rt, "f", &err)
		claim.Try(rt, 10)
		return nil
	}}
	wantReport(t, claimtest.Check(t.Context(), fn, "f"), "only claim was 10", "work in range [10, 120) has not been claimed")
}

func TestDoFnThatLooksInsideItsLock(t *testing.T) {
	fn := &loopFn{loop: func(rt tracker, emit func(...int64)) error {
		_ = rt.Rt.(*offsetrange.Tracker)
		return correct(rt, emit)
	}}
	wantReport(t, claimtest.Check(t.Context(), fn, "f", byOffset, claimtest.Want(offsets)))
}

func TestOutputThatNeverRepeats(t *testing.T) {
	var calls int64
	fn := &loopFn{loop: func(rt tracker, emit func(...int64)) error {
		calls++
		emit(-calls)
		return correct(rt, emit)
	}}
	wantReport(t, claimtest.Check(t.Context(), fn, "f"), "two unsplit runs differ")
}

func TestCancelStopsAnEndlessLoop(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	fn := &loopFn{loop: func(rt tracker, _ func(...int64)) error {
		for {
			rt.TryClaim(int64(0))
			cancel()
		}
	}}
	if err := claimtest.Check(ctx, fn, "f"); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want context.Canceled", err)
	}
}

// continuingFn reads a few records, then returns a continuation.
type continuingFn struct {
	wholeFile
	records int
	then    sdf.ProcessContinuation
}

func (f *continuingFn) ProcessElement(rt tracker, _ string, emit func(int64)) sdf.ProcessContinuation {
	all := from(rt)
	for _, pos := range all[:min(f.records, len(all))] {
		if !rt.TryClaim(pos) {
			return sdf.StopProcessing()
		}
		emit(pos)
	}
	return f.then
}

func TestContinuations(t *testing.T) {
	resume := sdf.ResumeProcessingIn(1 << 60)
	check := func(records int, then sdf.ProcessContinuation, opts ...claimtest.Option) error {
		return claimtest.Check(t.Context(), &continuingFn{records: records, then: then}, "f", opts...)
	}
	wantReport(t, check(2, resume, claimtest.Want(offsets)))
	wantReport(t, check(2, resume, claimtest.NeverResume()), "unclaimed work")
	wantReport(t, check(2, sdf.StopProcessing()), "unclaimed work: in [0, 120), whose last claims were 0 and 10")
	wantReport(t, check(0, resume), "asked to resume 1000 times in a row")
}
