// Command importer is what a user's own module looks like: it loads a file into a local table, and counts the rows.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"

	"example.com/recbeam.git/bqio"
	"example.com/recbeam.git/bqio/bqlocal"
	"example.com/recbeam.git/transforms/tfexample"
	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	_ "github.com/apache/beam/sdks/v2/go/pkg/beam/runners/direct" //nolint:staticcheck // Unlike Prism, it opens no port.
)

func main() {
	flag.Parse()
	beam.Init()
	count, err := load(flag.Arg(0))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(count)
}

func load(pattern string) (int, error) {
	server, err := bqlocal.Start()
	if err != nil {
		return 0, err
	}
	defer server.Close()

	p, s := beam.NewPipelineWithRoot()
	rows := tfexample.Read(s, pattern)
	bqio.WriteBatches(s, "demo.t", rows.Lanes, bqio.Endpoint(server.Endpoint(), server.StorageEndpoint()), bqio.WriteCreateDataset())
	if _, err := beam.Run(context.Background(), "direct", p); err != nil {
		return 0, err
	}
	stored, err := server.Rows("demo.t")
	return len(stored), err
}
