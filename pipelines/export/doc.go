// Package export is the pipeline of recbeam export: a BigQuery table, or a query's result, to TFRecord files and the
// feature spec that parses them.
//
// Call [Prepare], then [Build], and after the job [ReadSummary]. If the job fails, tfrecord.RemoveUnfinished removes
// the hidden files that it left.
package export
