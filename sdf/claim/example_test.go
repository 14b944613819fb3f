package claim_test

import (
	"fmt"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/sdf"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/rtrackers/offsetrange"

	"example.com/recbeam.git/sdf/claim"
)

// This ProcessElement reaches the end of its file without claiming the end of its range.
func Example() {
	processElement := func(rt *sdf.LockRTracker, path string) (err error) {
		defer claim.Finish(rt, path, &err)
		for _, offset := range []int64{0, 40, 80} {
			if !rt.TryClaim(offset) {
				break
			}
		}
		return nil
	}
	rt := claim.NewTracker(offsetrange.Restriction{Start: 0, End: 120})
	fmt.Println(processElement(rt, "train.tfrecord"))
	// Output:
	// reading train.tfrecord: OffsetRestrictionTracker is not done since work in range [80, 120) has not been claimed.
	// Fix: claim, in the restriction's own unit, until a claim is refused; if the input ends first, claim the range's end.
}

func ExampleBundle() {
	var guard claim.Bundle // a field of the DoFn

	// In ProcessElement, which then returns sdf.StopProcessing() too soon:
	rt := claim.NewTracker(offsetrange.Restriction{Start: 0, End: 120})
	guard.Watch(rt, "train.tfrecord")
	rt.TryClaim(int64(0))

	// In FinishBundle:
	fmt.Println(guard.Finish())
	// Output:
	// reading train.tfrecord: OffsetRestrictionTracker is not done since work in range [0, 120) has not been claimed.
	// Fix: return StopProcessing only once a claim has been refused. ResumeProcessingIn needs a runner that resumes; the direct runner does not.
}
