package bqio

import (
	"fmt"
	"slices"
	"testing"

	"example.com/recbeam.git/bqio/bqlocal"
)

// TestABatchIsReleasedOnlyWhenNothingNeedsIt wrecks each batch at its release, while faults force resends.
func TestABatchIsReleasedOnlyWhenNothingNeedsIt(t *testing.T) {
	srv := startSinkServer(t)
	srv.inject(bqlocal.Fault{Action: bqlocal.CutAfter, Method: "AppendRows", Every: 11})
	srv.inject(bqlocal.Fault{Action: bqlocal.Reject, Method: "AppendRows", Every: 7})
	bad := []int64{3, 44, 45, 250, 599}
	var batches []Batch
	released := 0
	for from := int64(0); from < 600; from += 6 {
		batch := idBatch(from, from+6, bad...)
		batch.OnRelease(func() {
			released++
			for _, memory := range slices.Concat(batch.Rows, batch.Originals) {
				clear(memory)
			}
			clear(batch.Offsets)
		})
		batches = append(batches, batch)
	}
	job := srv.job(rowsPerRequest(10, 4), WriteMaxFailedRows(-1)).mustWrite(t, batches)
	job.mustCommit(t)

	srv.wantIDs(idRange(0, 600, bad...))
	if !slices.Equal(job.failedIDs(), bad) || released != len(batches) {
		t.Errorf("diverted %v, and released %d batches of %d", job.failedIDs(), released, len(batches))
	}
	for _, row := range job.kept.failed {
		if string(row.Original) != fmt.Sprint(row.Offset) || !slices.Equal(row.Row, idRow(row.Offset, "far too long", 0)) {
			t.Errorf("a failed row shares its batch's memory: %+v", row)
		}
	}
}
