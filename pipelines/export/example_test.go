package export_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners/prism"

	"example.com/recbeam.git/bqio"
	"example.com/recbeam.git/bqio/bqlocal"
	"example.com/recbeam.git/pipelines/export"
)

type pet struct {
	Name   string
	Weight float64
}

func init() { beam.RegisterType(reflect.TypeFor[pet]()) }

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "export")
	check(err)
	defer os.RemoveAll(dir)
	srv, err := bqlocal.Start()
	check(err)
	defer srv.Close()

	p, s := beam.NewPipelineWithRoot()
	bqio.Write(s, "demo.pets", beam.Create(s, pet{"Ada", 4.5}, pet{"Bo", 3.1}),
		bqio.Endpoint(srv.Endpoint(), srv.StorageEndpoint()), bqio.WriteCreateDataset())
	_, err = prism.Execute(ctx, p)
	check(err)

	cfg, err := export.Prepare(ctx, export.Config{
		Table: "demo.pets", Output: filepath.Join(dir, "pets"),
		Endpoint: srv.Endpoint(), StorageEndpoint: srv.StorageEndpoint(),
	})
	check(err)
	p, s = beam.NewPipelineWithRoot()
	export.Build(s, cfg)
	_, err = prism.Execute(ctx, p)
	check(err)

	summary, err := export.ReadSummary(ctx, cfg.Output)
	check(err)
	fmt.Println(summary.Rows, filepath.Base(summary.Files[0]), summary.Narrowed)
	// Output: 2 pets-00000-of-00001.tfrecord map[Weight:1]
}
