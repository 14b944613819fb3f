package claim

import (
	"fmt"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/rtrackers/offsetrange"
)

// A mistake is a misuse of a tracker. Its message opens with the words of
// Beam's Python SDK, capitals included, since those are what people search for.
type mistake struct {
	message, fix string
}

func (m *mistake) Error() string { return m.message + "\nFix: " + m.fix }

func outOfOrder(pos, last int64, r offsetrange.Restriction) error {
	return &mistake{
		fmt.Sprintf("Positions must be claimed in order: claim '%d' attempted after claim '%d' in range [%d, %d).", pos, last, r.Start, r.End),
		"claim each position once, in increasing order. Retry a failed read beneath its claim, or return the error.",
	}
}

func beforeStart(pos int64, r offsetrange.Restriction) error {
	return &mistake{
		fmt.Sprintf("Claim '%d' is before start '%d' of range [%d, %d).", pos, r.Start, r.Start, r.End),
		"move forward to the first record that starts inside the range; earlier ones belong to another range.",
	}
}

func afterRefusal(pos, refused int64, r offsetrange.Restriction) error {
	return &mistake{
		fmt.Sprintf("Unable to claim position: %d, since position %d was already refused in range [%d, %d).", pos, refused, r.Start, r.End),
		"return as soon as a claim is refused; the rest belongs to another range.",
	}
}

func notDone(r offsetrange.Restriction, fix string) error {
	return &mistake{
		fmt.Sprintf("OffsetRestrictionTracker is not done since work in range [%d, %d) has not been claimed.", r.Start, r.End),
		fix,
	}
}

const (
	fixClaimToEnd = "claim, in the restriction's own unit, until a claim is refused; if the input ends first, claim the range's end."
	fixResume     = "return StopProcessing only once a claim has been refused. " +
		"ResumeProcessingIn needs a runner that resumes; the direct runner does not."
)
