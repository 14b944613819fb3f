package claimtest_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/sdf"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"example.com/recbeam.git/sdf/claim/claimtest"
)

// wordList is a restriction that is no offset range.
type wordList struct{ Words []string }

// wordTracker does its own locking, and its positions are the words.
type wordTracker struct {
	mu      sync.Mutex
	words   []string
	next    int
	overlap int // how many words a split leaves in both halves
}

func (t *wordTracker) TryClaim(word any) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.next == len(t.words) || t.words[t.next] != word {
		return false
	}
	t.next++
	return true
}

func (t *wordTracker) TrySplit(fraction float64) (any, any, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	at := t.next + int(fraction*float64(len(t.words)-t.next))
	if at == len(t.words) {
		return wordList{t.words}, nil, nil
	}
	residual := wordList{t.words[max(at-t.overlap, 0):]}
	t.words = t.words[:at]
	return wordList{t.words}, residual, nil
}

func (t *wordTracker) GetProgress() (float64, float64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return float64(t.next), float64(len(t.words) - t.next)
}

func (t *wordTracker) GetRestriction() any {
	t.mu.Lock()
	defer t.mu.Unlock()
	return wordList{t.words}
}

func (t *wordTracker) IsDone() bool    { _, remaining := t.GetProgress(); return remaining == 0 }
func (t *wordTracker) GetError() error { return nil }

type tally struct{ Words int }

// wordsFn uses most of what a DoFn can: a key, side inputs, a watermark
// estimator, three outputs, and a buffer that only FinishBundle empties.
type wordsFn struct {
	overlap     int
	forgetFlush bool
	open        *int // instances set up and not yet torn down

	stage  string
	buffer []*wrapperspb.StringValue
}

type (
	words    = func(*string) bool
	emitWord = func(beam.EventTime, string, string)
	emitLong = func([]*wrapperspb.StringValue)
)

func (f *wordsFn) advance(from, to string) error {
	if f.stage != from {
		return errors.New("reached " + to + " from " + f.stage)
	}
	f.stage = to
	return nil
}

func (f *wordsFn) Setup(context.Context) error { *f.open++; return f.advance("", "set up") }
func (f *wordsFn) Teardown()                   { *f.open-- }

func (f *wordsFn) CreateInitialRestriction(_, text string) wordList {
	return wordList{strings.Fields(text)}
}

func (f *wordsFn) SplitRestriction(_ context.Context, _, _ string, r wordList) (splits []wordList, _ error) {
	for chunk := range slices.Chunk(r.Words, 3) {
		splits = append(splits, wordList{chunk})
	}
	return splits, nil
}

func (f *wordsFn) RestrictionSize(_, _ string, r wordList) float64 { return float64(len(r.Words)) }

func (f *wordsFn) CreateTracker(r wordList) *wordTracker {
	return &wordTracker{words: r.Words, overlap: f.overlap}
}

func (f *wordsFn) CreateWatermarkEstimator() *sdf.ManualWatermarkEstimator {
	return &sdf.ManualWatermarkEstimator{}
}

func (f *wordsFn) StartBundle(int, words, emitWord, emitLong, func(tally)) error {
	return f.advance("set up", "in a bundle")
}

func (f *wordsFn) ProcessElement(_ context.Context, _ beam.Window, at beam.EventTime, we *sdf.ManualWatermarkEstimator, rt *wordTracker,
	key, _ string, long int, stopWords words, emit emitWord, _ emitLong, count func(tally)) error {
	we.UpdateWatermark(at.ToTime())
	var skip []string
	for word := ""; stopWords(&word); {
		skip = append(skip, word)
	}
	var n tally
	for _, word := range rt.GetRestriction().(wordList).Words {
		if !rt.TryClaim(word) {
			break
		}
		n.Words++
		if len(word) >= long {
			f.buffer = append(f.buffer, wrapperspb.String(word))
		} else if !slices.Contains(skip, word) {
			emit(at, key, word)
		}
	}
	count(n)
	return f.advance("in a bundle", "in a bundle")
}

func (f *wordsFn) FinishBundle(_ int, _ words, _ emitWord, emit emitLong, _ func(tally)) error {
	if f.forgetFlush && len(f.buffer) == 1 {
		return nil
	}
	for _, message := range f.buffer[:min(len(f.buffer), 1)] {
		proto.Size(message) // Fills a cache, which must not make the message differ.
	}
	emit(f.buffer)
	return f.advance("in a bundle", "finished")
}

func TestDoFnWithARestrictionOfItsOwn(t *testing.T) {
	check := func(fn wordsFn) error {
		fn.open = new(int)
		defer func() {
			if *fn.open != 0 {
				t.Errorf("%d instances were not torn down", *fn.open)
			}
		}()
		var want []claimtest.KV
		for _, word := range []string{"fox", "over", "lazy", "dog"} {
			want = append(want, claimtest.KV{Key: "k", Value: word})
		}
		return claimtest.Check(t.Context(), &fn, claimtest.KV{Key: "k", Value: "the quick brown fox jumps over a lazy dog"},
			claimtest.SideInputs(5, []string{"the", "a"}),
			claimtest.Records(func(batch []*wrapperspb.StringValue) []*wrapperspb.StringValue { return batch }),
			claimtest.Records(func(n tally) []struct{} { return make([]struct{}, n.Words) }),
			claimtest.Want(want))
	}
	wantReport(t, check(wordsFn{}))
	wantReport(t, check(wordsFn{overlap: 1}), "doubled output", `the first is {Key:"k" Value:"fox"}`, "before output 1")
	wantReport(t, check(wordsFn{forgetFlush: true}), "lost output", "on output 1")
}

type plainFn struct{}

func (*plainFn) ProcessElement(string) {}

func TestMisuse(t *testing.T) {
	ctx := t.Context()
	wantReport(t, claimtest.Check(ctx, nil, "f"), "give a pointer to a struct")
	wantReport(t, claimtest.Check(ctx, (*loopFn)(nil), "f"), "give a pointer to a struct")
	wantReport(t, claimtest.Check(ctx, &plainFn{}, "f"), "not a splittable DoFn")
	wantReport(t, claimtest.Check(ctx, &loopFn{loop: correct}, 7), "it takes string, but was given int")
	wantReport(t, claimtest.Check(ctx, &wordsFn{open: new(int)}, claimtest.KV{Key: "k", Value: "a"}), "nothing was given for its int")
}
