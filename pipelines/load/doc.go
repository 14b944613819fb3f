// Package load is the pipeline of recbeam load: TFRecord files to one BigQuery table, all rows or none.
//
// Call [Prepare] to learn of a table that cannot take the rows before any are read, then [Build].
package load
