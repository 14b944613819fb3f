package inspect_test

import (
	"context"
	"fmt"
	"log"

	"example.com/recbeam.git/pipelines/inspect"
)

func ExampleRun() {
	report, err := inspect.Run(context.Background(), inspect.Config{Inputs: []string{"../../testdata/sample.tfrecord"}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(report.Records, report.RecordType, report.Files[0].Compression)
	// Output: 200 example none
}
