// Package progress lets workers that share a process with the command line tell it how far they are.
//
// It is advisory: workers in other processes report to nobody, and no result depends on it.
package progress

import "sync/atomic"

// Phase is a part of a job. Phases are declared in the order in which they run.
type Phase int

// The phases, each with the unit of its work.
const (
	Listing    Phase = iota // no unit
	Probing                 // stored bytes
	Inferring               // stored bytes
	Reading                 // stored bytes
	Exporting               // rows
	Committing              // no unit; begins just before the request that publishes the result
)

// Observer receives a process's reports. Its methods are called from many goroutines.
type Observer interface {
	// Advance adds n units of finished work to a phase.
	Advance(phase Phase, n int64)
	// Expect adds n units to the total of work: stored bytes of input, or rows to export.
	Expect(n int64)
	// Skipped names a file that a folder or wildcard passed over.
	Skipped(path string)
	// Notice carries a sentence for the user. It may hold text from the data.
	Notice(text string)
}

var observer atomic.Pointer[Observer]

// Observe sends every later report to o, until the returned function is called.
func Observe(o Observer) (stop func()) {
	observer.Store(&o)
	return func() { observer.Store(nil) }
}

// Advance reports n units of finished work. With n zero it only marks the phase as begun.
func Advance(phase Phase, n int64) {
	if o := observer.Load(); o != nil {
		(*o).Advance(phase, n)
	}
}

// Expect reports n more units of work to come.
func Expect(n int64) {
	if o := observer.Load(); o != nil {
		(*o).Expect(n)
	}
}

// Skipped reports a file that a folder or wildcard passed over.
func Skipped(path string) {
	if o := observer.Load(); o != nil {
		(*o).Skipped(path)
	}
}

// Notice tells the user something. It returns false if nobody listens, and the caller should log the text instead.
func Notice(text string) bool {
	o := observer.Load()
	if o != nil {
		(*o).Notice(text)
	}
	return o != nil
}
