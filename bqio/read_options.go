package bqio

// readConfig holds the options that only the source reads.
type readConfig struct{}
