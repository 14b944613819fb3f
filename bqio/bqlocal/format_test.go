package bqlocal_test

import (
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/bigquery"
	"google.golang.org/grpc/codes"

	"example.com/recbeam.git/bqio/bqlocal"
)

// testdata/format1 is a data folder as the first release wrote it. Users have such folders, so it must never
// be made again: a new format gets a new folder beside it.
func TestAFormat1FolderOpens(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata/format1")); err != nil {
		t.Fatal(err)
	}
	packed := must(os.Open(filepath.Join(dir, "catalog.db.gz")))
	defer packed.Close()
	if err := os.WriteFile(filepath.Join(dir, "catalog.db"), must(io.ReadAll(must(gzip.NewReader(packed)))), 0o666); err != nil {
		t.Fatal(err)
	}
	written := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	f := open(t, bqlocal.Dir(dir), bqlocal.Clock(func() time.Time { return written.Add(time.Hour) }))

	f.wantRows("t", "[map[extra:<nil> id:1 name:<1>] map[extra:<nil> id:2 name:<2>] map[extra:e id:3 name:three]]")
	f.wantRows("ids", "[map[id:1 name:<nil>] map[id:2 name:<nil>] map[id:3 name:<nil>]]")
	f.wantRows("types", strings.TrimSpace(string(must(os.ReadFile("testdata/format1/types.txt")))))
	f.ok(f.wait(f.rest.JobFromID(t.Context(), "select_ids")))

	unfinished := strings.TrimSpace(string(must(os.ReadFile("testdata/format1/stream.txt"))))
	f.wantCode(f.connect(unfinished).append(0, 4), codes.AlreadyExists)
	must(f.finalize(unfinished))
	f.ok(f.commit(unfinished))
	f.ok(f.run("SELECT id FROM d.ids", "t", bigquery.WriteAppend))
	f.wantIDs(1, 2, 3, 4, 1, 2, 3)
}
