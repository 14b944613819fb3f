package failures

import (
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/sdf"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/rtrackers/offsetrange"

	"example.com/recbeam.git/sdf/claim"
)

const (
	outOfOrderPattern = `Positions must be claimed in order: claim '\d+' attempted after claim '\d+'`

	noteHandedOver = "a tracker was split after three quarters of its records were claimed"
)

func init() {
	addReader(Scenario{
		Failure: claimOrder, Name: "rewind-after-error", brokenError: outOfOrderPattern,
		Cause: "after a transient read error, the loop rewinds its cursor on the same tracker",
	}, reader{loop: rewindsAfterAnError, provoke: whole(noteReadError)})

	addReader(Scenario{
		Failure: claimOrder, Name: "back-up-before-start", brokenError: `Claim '\d+' is before start '\d+'`,
		Cause: "the range starts inside a record, and the reader backs up to that record's start",
	}, reader{loop: backsUp, provoke: cutInTwo(1), alsoShipped: true})

	addReader(Scenario{
		Failure: claimOrder, Name: "overlapping-split", brokenError: outOfOrderPattern,
		Cause: "a hand-written TrySplit gives away records that were already claimed",
	}, reader{loop: readsInTwoParts, provoke: whole(noteHandedOver)})
}

func rewindsAfterAnError(r *reading) error {
	for r.seek(r.start); r.claim(r.offset()); {
		if err := r.fetch(); err != nil {
			if r.broken {
				r.seek(r.start) // Start over, and so claim the same records again.
				continue
			}
			if err := r.fetch(); err != nil { // The record is ours: retry beneath the claim.
				return err
			}
		}
		r.emit()
		r.next()
	}
	return nil
}

func backsUp(r *reading) error {
	if r.broken {
		r.seekBack(r.start)
	} else {
		r.seek(r.start) // A record belongs to the range in which it starts.
	}
	return r.readOn()
}

// readsInTwoParts splits the work on a tracker of its own, and then reads the residual too.
// Were the runner to make this split, the overlap would double rows with no error at all.
func readsInTwoParts(r *reading) error {
	var part sdf.RTracker
	if all := (span{Start: r.start, End: r.end()}); r.broken {
		part = &midpointTracker{offsetrange.NewTracker(all)}
	} else {
		part = claim.NewTracker(all)
	}
	var residual any
	for r.seek(r.start); part.TryClaim(r.offset()); r.next() {
		if !r.claim(r.offset()) {
			return nil
		}
		if r.emit(); r.emitted == inputRecords*3/4 {
			r.saw(noteHandedOver)
			var err error
			if _, residual, err = part.TrySplit(0.5); err != nil {
				return err
			}
		}
	}
	if residual != nil {
		r.seek(residual.(span).Start)
	}
	return r.readOn()
}

// A midpointTracker takes the fraction of its whole range, where it should take it of the unclaimed rest.
type midpointTracker struct{ *offsetrange.Tracker }

func (t *midpointTracker) TrySplit(fraction float64) (primary, residual any, err error) {
	r := t.GetRestriction().(span)
	at := r.Start + int64(fraction*r.Size()) // Wrong: this may lie before the last claim.
	t.Tracker = offsetrange.NewTracker(span{Start: r.Start, End: at})
	return t.GetRestriction(), span{Start: at, End: r.End}, nil
}
