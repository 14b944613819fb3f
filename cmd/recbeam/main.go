// Command recbeam moves TFRecord data into and out of BigQuery. Run it with --help for its commands.
package main

import (
	"os"

	"example.com/recbeam.git/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
