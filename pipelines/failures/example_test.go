package failures_test

import (
	"context"
	"fmt"
	"log"

	"example.com/recbeam.git/pipelines/failures"
)

func Example() {
	scenarios, err := failures.Scenarios("past-range-end")
	if err != nil {
		log.Fatal(err)
	}
	broken := scenarios[0].RunBroken(context.Background(), "direct")
	fixed := scenarios[0].RunFixed(context.Background(), "direct")
	fmt.Println("broken:", broken.Err)
	fmt.Println("fixed:", fixed.Rows, "of", scenarios[0].WantRows, "rows")
	// Output:
	// broken: Unable to claim position: 891
	// fixed: 40 of 40 rows
}
