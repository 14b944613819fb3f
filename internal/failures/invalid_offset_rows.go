package failures

import (
	"errors"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
	"google.golang.org/protobuf/encoding/protowire"

	"example.com/recbeam.git/bqio"
	"example.com/recbeam.git/sdf/tfrecord"
)

func init() {
	beam.RegisterDoFn(&batchRowsFn{})
	register.Emitter1[bqio.Batch]()
}

// A batch is about 1 MiB, which is one request for either writer.
const (
	sinkBatches  = 12
	rowsPerBatch = 64
	rowBytes     = 16 << 10

	narrowSchema = `[{"name": "id", "type": "INT64"}, {"name": "payload", "type": "BYTES"}]`
	wideSchema   = `[{"name": "id", "type": "INT64"}, {"name": "payload", "type": "BYTES"}, {"name": "file_offset", "type": "INT64"}]`
)

var errCrash = errors.New("the worker died")

// A rowSource says how a file's records reach the sink. Batches are numbered from 0.
type rowSource struct {
	Writers int // how many take turns at the batches; 0 means 1
	WidenAt int // if above 0, rows have one more column from this batch on
	CrashAt int // if above 0, the bundle fails at this batch
}

// lanes returns a PCollection<bqio.Batch> for each writer.
func (r rowSource) lanes(s beam.Scope, path string) (lanes []beam.PCollection) {
	r.Writers = max(r.Writers, 1)
	records := tfrecord.Read(s, path)
	for writer := range r.Writers {
		lanes = append(lanes, beam.ParDo(s, &batchRowsFn{Source: r, Writer: writer}, records))
	}
	return lanes
}

// batchRowsFn makes one writer's batches. It relies on getting the file's records in order, in one bundle.
type batchRowsFn struct {
	Source rowSource
	Writer int
	rows   [][]byte
}

func (f *batchRowsFn) ProcessElement(record tfrecord.Record, emit func(bqio.Batch)) error {
	id := idOf(record.Data)
	batch := int(id / rowsPerBatch)
	if f.Source.CrashAt > 0 && batch == f.Source.CrashAt {
		return errCrash
	}
	if batch%f.Source.Writers != f.Writer {
		return nil
	}
	schema := narrowSchema
	row := protowire.AppendVarint(protowire.AppendTag(nil, 1, protowire.VarintType), uint64(id))
	row = protowire.AppendBytes(protowire.AppendTag(row, 2, protowire.BytesType), record.Data)
	if f.Source.WidenAt > 0 && batch >= f.Source.WidenAt {
		schema = wideSchema
		row = protowire.AppendVarint(protowire.AppendTag(row, 3, protowire.VarintType), uint64(record.Offset))
	}
	if f.rows = append(f.rows, row); len(f.rows) == rowsPerBatch {
		emit(bqio.Batch{Schema: schema, Rows: f.rows})
		f.rows = nil
	}
	return nil
}
