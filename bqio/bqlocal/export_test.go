package bqlocal

import "time"

// NoSync never waits for the disk, as a server with a temporary folder does not.
func NoSync() Option { return func(c *config) { c.noSync = true } }

// Clock sets the server's source of time, which must be safe for concurrent use.
func Clock(now func() time.Time) Option { return func(c *config) { c.now = now } }
