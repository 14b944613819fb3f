package failures

import (
	"strings"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/rtrackers/offsetrange"

	"example.com/recbeam.git/sdf/claim/claimtest"
)

// The kit is told nothing of a scenario's provocation, nor what the file holds: it must find the mistake by itself.
func TestKitCatchesEachBrokenReaderAndPassesEachMendedOne(t *testing.T) {
	for name, rd := range readers {
		if rd.onlyShipped {
			continue // The mistake lies in the plan, which the kit does not see.
		}
		t.Run(name, func(t *testing.T) {
			check := func(broken bool, opts ...claimtest.Option) error {
				dir := t.TempDir()
				in, err := writeRecords(dir+"/input.tfrecord", inputRecords, uneven)
				if err != nil {
					t.Fatal(err)
				}
				if name == "resume-on-direct" {
					opts = append(opts, claimtest.NeverResume())
				}
				log := journal{dir + "/journal"}
				if err := log.create(); err != nil {
					t.Fatal(err)
				}
				fn := newLoopFn(name, broken, provocation{Journal: log})
				return claimtest.Check(t.Context(), fn, measuredFile{in.path, in.size()}, opts...)
			}
			if check(true) == nil {
				t.Error("the broken form passed")
			}
			if scenario, _ := Scenarios(name); scenario[0].fixedError != "" {
				return // The fixed form only adds the guard to the same loop.
			}
			if err := check(false, claimtest.Want(idsBelow(inputRecords))); err != nil {
				t.Errorf("the fixed form: %v", err)
			}
		})
	}
}

func TestKitCatchesTheHandWrittenTrackers(t *testing.T) {
	positions := func(r span) []int64 { return idsBelow(int(r.End))[r.Start:] }
	newMidpointTracker := func(r span) *midpointTracker { return &midpointTracker{offsetrange.NewTracker(r)} }
	for want, err := range map[string]error{
		"the tracker refused": claimtest.CheckTracker(t.Context(), span{End: 20}, newSizeTracker, positions),
		"was already claimed": claimtest.CheckTracker(t.Context(), span{End: 20}, newMidpointTracker, positions),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want it to say %q", err, want)
		}
	}
}
