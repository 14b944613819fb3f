package tfrecord_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners/prism"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/transforms/stats"

	"example.com/recbeam.git/sdf/tfrecord"
)

func init() {
	register.Function1x0(printRecord)
	register.Function1x1(batchLen)
	register.Function1x0(printTotal)
}

func printRecord(r tfrecord.Record) { fmt.Printf("%d: %s\n", r.Offset, r.Data) }
func batchLen(b tfrecord.Batch) int { return b.Len() }
func printTotal(n int)              { fmt.Println(n, "records") }

func fruitRecords(c tfrecord.Compression) []byte {
	var file bytes.Buffer
	w := tfrecord.NewWriter(&file, c)
	for _, fruit := range []string{"apple", "banana", "cherry"} {
		if err := w.Write([]byte(fruit)); err != nil {
			log.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		log.Fatal(err)
	}
	return file.Bytes()
}

func fruitFolder() string {
	dir, err := os.MkdirTemp("", "fruit")
	if err == nil {
		err = os.WriteFile(filepath.Join(dir, "train-0.gz"), fruitRecords(tfrecord.Gzip), 0o666)
	}
	if err != nil {
		log.Fatal(err)
	}
	return dir
}

func ExampleRead() {
	dir := fruitFolder()
	defer os.RemoveAll(dir)

	p, s := beam.NewPipelineWithRoot()
	records := tfrecord.Read(s, filepath.Join(dir, "train-*"))
	beam.ParDo0(s, printRecord, records)

	if _, err := prism.Execute(context.Background(), p); err != nil {
		fmt.Println(err)
	}
	// Unordered output:
	// 0: apple
	// 21: banana
	// 43: cherry
}

func ExampleReadBatches() {
	dir := fruitFolder()
	defer os.RemoveAll(dir)

	p, s := beam.NewPipelineWithRoot()
	batches := tfrecord.ReadBatches(s, tfrecord.Plan(s, dir))
	beam.ParDo0(s, printTotal, stats.Sum(s, beam.ParDo(s, batchLen, batches)))

	if _, err := prism.Execute(context.Background(), p); err != nil {
		fmt.Println(err)
	}
	// Output: 3 records
}

func ExampleNewReader() {
	file := fruitRecords(tfrecord.None)
	file[35] ^= 1 // a bit of "banana"

	r := tfrecord.NewReader(bytes.NewReader(file), tfrecord.ReadSalvage())
	for {
		data, err := r.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%s\n", data)
	}
	fmt.Println(r.Damage()[0])
	// Output:
	// apple
	// cherry
	// offset 21: skipped 22 bytes: corrupt record: its payload fails its checksum
}
