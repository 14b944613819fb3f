// Package flagwords rewrites advice that names Go options for someone at the command line.
package flagwords

import "regexp"

// ForOption gives the flag that does what a Go option does.
var ForOption = map[string]string{
	"bqio.WriteAppend":           "--write_disposition append",
	"bqio.WriteTruncate":         "--write_disposition truncate",
	"bqio.WriteLoadID":           "--load_id",
	"bqio.WriteCreateDataset":    "--create_dataset",
	"bqio.WritePartitionBy":      "--partition_by",
	"bqio.WriteClusterBy":        "--cluster_by",
	"bqio.WriteAddColumns":       "--unknown_features add",
	"bqio.WriteMaxFailedRows":    "--max_bad_records",
	"bqio.Endpoint":              "--bq_endpoint",
	"bqio.WriteStaged":           "--staged",
	"load.Config.MaxBadRecords":  "--max_bad_records",
	"tfexample.Raw":              "--record_type=raw",
	"tfexample.MaxBadRecords":    "--max_bad_records",
	"tfexample.DropUnknown":      "--unknown_features drop",
	"tfexample.Extend":           "--unknown_features add",
	"tfexample.Include":          "--include",
	"tfexample.Exclude":          "--exclude",
	"tfexample.SourceColumns":    "--source_columns",
	"tfexample.RecordType":       "--record_type",
	"tfrecord.ReadSalvage":       "--salvage",
	"tfrecord.ReadCompression":   "--compression",
	"tfrecord.ReadMaxRecordSize": "--max_record_size",
	"tfrecord.ReadSplitSize":     "--split_size",
	"tfexample.ExportColumns":    "--columns",
	"tfrecord.WriteOverwrite":    "--overwrite",
}

var goName = regexp.MustCompile(`\b(bqio|tfexample|tfrecord|load\.Config)\.[A-Z]\w+`)

// Rewrite replaces each option in text by its flag.
func Rewrite(text string) string {
	return goName.ReplaceAllStringFunc(text, func(name string) string {
		if flag, ok := ForOption[name]; ok {
			return flag
		}
		return name
	})
}
