// Package claim guards the claims of a splittable DoFn over an offset range.
//
// Beam Go's stock tracker reports a bad claim with no positions and no hint of
// what was being read, and a DoFn that returns a continuation can drop work
// while its job succeeds. The guard gives the messages of Beam's Python SDK,
// with the real positions and the fix. Adopt it in two lines:
//
//	func (fn *readFn) CreateTracker(r offsetrange.Restriction) *sdf.LockRTracker {
//		return claim.NewTracker(r)
//	}
//
//	func (fn *readFn) ProcessElement(rt *sdf.LockRTracker, path string, emit func([]byte)) (err error) {
//		defer claim.Finish(rt, path, &err)
//		...
//	}
//
// A DoFn that returns an sdf.ProcessContinuation uses a [Bundle] in place of
// [Finish]. No tracker can see a loop that skips positions or claims the end
// early; package claimtest finds those.
package claim
