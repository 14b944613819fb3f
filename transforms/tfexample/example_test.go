package tfexample_test

import (
	"context"
	"fmt"
	"log"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"example.com/recbeam.git/bqio"
	"example.com/recbeam.git/bqio/bqlocal"
	"example.com/recbeam.git/sdf/tfrecord"
	"example.com/recbeam.git/transforms/tfexample"
)

func ExampleRead() {
	server, err := bqlocal.Start()
	if err != nil {
		log.Fatal(err)
	}
	defer server.Close()

	p, s := beam.NewPipelineWithRoot()
	rows := tfexample.Read(s, "../../testdata/sample.tfrecord")
	bqio.WriteBatches(s, "demo.sample", rows.Lanes, bqio.Endpoint(server.Endpoint(), server.StorageEndpoint()), bqio.WriteCreateDataset())
	if _, err := beam.Run(context.Background(), "prism", p); err != nil {
		log.Fatal(err)
	}

	stored, err := server.Rows("demo.sample")
	fmt.Println(len(stored), err)
	// Output: 200 <nil>
}

// A schema of one's own spares the pass that infers one.
func ExampleUseSchema() {
	schema, err := tfexample.ParseSchema([]byte(`[{"name": "label", "type": "BOOL"}]`))
	if err != nil {
		log.Fatal(err)
	}
	opts := []tfexample.Option{tfexample.DropUnknown(), tfexample.SourceColumns()}

	_, s := beam.NewPipelineWithRoot()
	plan := tfrecord.Plan(s, "gs://bucket/train-*")
	rows := tfexample.ReadRows(s, plan, tfexample.UseSchema(s, plan, schema, opts...), opts...)
	bqio.WriteBatches(s, "project.dataset.train", rows.Lanes)
}

func ExampleParseSchema() {
	schema, err := tfexample.ParseSchema([]byte(`feature { name: "image/height" type: INT shape { dim { size: 1 } } }`))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(schema.JSON())
	// Output: [{"name":"image_height","type":"INT64","mode":"NULLABLE","description":"feature: image/height"}]
}
