package bqio

import (
	"fmt"
	"slices"
	"testing"

	"google.golang.org/grpc/codes"

	"example.com/recbeam.git/bqio/bqlocal"
)

// writeAndWreck writes 100 batches, wrecks each at its release, and returns how many were released.
func writeAndWreck(t *testing.T, srv sinkServer) (released int) {
	t.Helper()
	bad := []int64{3, 44, 45, 250, 599}
	var batches []Batch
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
	if !slices.Equal(job.failedIDs(), bad) {
		t.Errorf("diverted %v", job.failedIDs())
	}
	for _, row := range job.kept.failed {
		if string(row.Original) != fmt.Sprint(row.Offset) || !slices.Equal(row.Row, idRow(row.Offset, "far too long", 0)) {
			t.Errorf("a failed row shares its batch's memory: %+v", row)
		}
	}
	return released
}

func TestABatchIsReleasedOnlyWhenNoResendNeedsIt(t *testing.T) {
	srv := startSinkServer(t)
	srv.inject(bqlocal.Fault{Action: bqlocal.Reject, Method: "AppendRows", Every: 7, Code: codes.Aborted})
	if released := writeAndWreck(t, srv); released != 100 {
		t.Errorf("released %d batches of 100", released)
	}
}

// gRPC may still be reading the rows that a lost connection was given.
func TestNoBatchIsReleasedAfterAConnectionIsLost(t *testing.T) {
	srv := startSinkServer(t)
	srv.inject(bqlocal.Fault{Action: bqlocal.CutAfter, Method: "AppendRows", Every: 20})
	// Fewer than 20 requests, of at most 12 rows, were answered by then.
	if released := writeAndWreck(t, srv); released == 0 || released > 40 {
		t.Errorf("released %d batches of 100", released)
	}
}
