package runners_test

import (
	"context"
	"flag"
	"log"
	"os"
	"testing"

	"example.com/recbeam.git/bqio"
	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/options/jobopts"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
)

const sinkRows = 5000

type numberedRow struct {
	ID   int64    `bigquery:"id"`
	Tags []string `bigquery:"tags"`
}

func init() {
	register.Function2x0(makeRows)
	register.Emitter1[numberedRow]()
}

func makeRows(from int64, emit func(numberedRow)) {
	for id := range int64(sinkRows) {
		emit(numberedRow{ID: from + id, Tags: []string{"a", "b"}})
	}
}

// writeStructs is an importer's program: it fills one table through both sinks. Its arguments are the two endpoints.
func writeStructs() {
	flag.Parse()
	beam.Init()
	*jobopts.WorkerBinary = os.Args[0]
	opts := []bqio.Option{bqio.Endpoint(flag.Arg(0), flag.Arg(1)), bqio.WriteCreateDataset(), bqio.WriteAppend()}
	p, s := beam.NewPipelineWithRoot()
	bqio.Write(s, testTable, beam.ParDo(s, makeRows, beam.Create(s, int64(0))), opts...)
	bqio.WriteStream(s, testTable, beam.ParDo(s, makeRows, beam.Create(s, int64(sinkRows))), opts...)
	if _, err := beam.Run(context.Background(), "universal", p); err != nil {
		log.Fatal(err)
	}
}

func TestBothSinksWithWorkersInOtherProcesses(t *testing.T) {
	runner, pool := externalPrism(t)
	server := serve(t, t.TempDir())
	start(t, self(t, "importer", append(runner[2:], server.REST, server.GRPC)...)).wait(t).ok(t) // all but --runner
	tables(server.flags()).holds(t, 0, 2*sinkRows)
	if pool.workersStarted() == 0 {
		t.Error("no worker process was started")
	}
}
