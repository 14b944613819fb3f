package bqio

// streamConfig holds the options that only WriteStream reads.
type streamConfig struct{}
