package failures

import (
	"context"
	"errors"
	"slices"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/sdf"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/rtrackers/offsetrange"
)

type span = offsetrange.Restriction

// A reading is one call of ProcessElement, as a scenario's loop sees it: a
// cursor over the file's records, a tracker and an output. Each loop holds both
// its forms, and they differ only where it tests broken.
type reading struct {
	broken bool
	start  int64 // of the range
	resume bool  // set by a loop to ask the runner for another call

	ctx      context.Context
	rt       *sdf.LockRTracker
	runner   provocation
	file     input
	planned  int64 // the file's size when it was split
	ids      []int64
	index    int // of the record under the cursor
	output   func(int64)
	emitted  int
	attempts []int64
	err      error // the first that was not the loop's doing
}

// end returns the end of the range, which a dynamic split moves.
func (r *reading) end() int64 { return r.rt.GetRestriction().(span).End }

// offset returns where the cursor is: at the start of a record, or at the end of the file.
func (r *reading) offset() int64 { return r.file.offsets[r.index] }

func (r *reading) more() bool { return r.index < len(r.ids) }
func (r *reading) next()      { r.index++ }

// seek moves forward or back to the first record that starts at or after pos.
func (r *reading) seek(pos int64) {
	r.index, _ = slices.BinarySearch(r.file.offsets[:len(r.ids)], pos)
}

// seekBack moves to the record that holds pos.
func (r *reading) seekBack(pos int64) {
	if r.seek(pos); r.offset() > pos {
		r.index--
	}
}

func (r *reading) claim(pos int64) bool {
	r.attempts = append(r.attempts, pos)
	return r.rt.TryClaim(pos)
}

// emit outputs the record under the cursor.
func (r *reading) emit() {
	r.output(r.ids[r.index])
	if r.emitted++; r.emitted == 1 {
		r.fail(r.runner.stall(r.ctx, r.rt, r.planned))
	}
}

// readOn is the correct loop, from the cursor on: claim each record before
// emitting it, stop at a refusal, and claim the end of the file on reaching it.
func (r *reading) readOn() error {
	for ; r.more(); r.next() {
		if !r.claim(r.offset()) {
			return nil
		}
		r.emit()
	}
	r.claim(r.offset())
	return nil
}

// saw tells the trial that the loop met its provocation.
func (r *reading) saw(note string) { r.fail(r.runner.Journal.note(note)) }

func (r *reading) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

// budget is how many records some loops want to read in one call.
const (
	budget     = 15
	noteBudget = "the reader used up its budget of records"
)

func (r *reading) overBudget() bool {
	if r.emitted == budget {
		r.saw(noteBudget)
	}
	return r.emitted >= budget
}

const (
	flakyRecord   = 25
	noteReadError = "a read failed"
)

// fetch stands for a read from a remote store, which fails once.
func (r *reading) fetch() error {
	if r.index != flakyRecord || r.runner.Journal.has(noteReadError) {
		return nil
	}
	r.saw(noteReadError)
	return errors.New("connection reset by peer")
}
