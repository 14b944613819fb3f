// Package claimtest checks that a splittable DoFn, or a restriction tracker,
// gives the same output however a runner splits its work. It needs no runner.
//
// [Check] calls the DoFn's own methods, in the order that a runner would, under
// these schedules:
//
//   - unsplit
//   - with its initial splits
//   - with one dynamic split, before each claim and each output in turn
//   - with a checkpoint after every claim
//   - with several splits at seeded points
//   - with the same, made by another goroutine while the DoFn runs on
//
// It reports lost or doubled output, overlaps and gaps between restrictions,
// claims out of order, unclaimed work, errors and panics, each with the smallest
// schedule that shows it. Run it under the race detector to test a tracker's
// locking as well.
//
// Any restriction type works. For an offsetrange.Restriction, splits and claims
// are also checked against the range's bounds. Claims can be watched only
// through an *sdf.LockRTracker; with another tracker type, splits come before
// each output alone.
//
// The element is processed some hundreds of times, so choose a small one: a few
// dozen claims, and several outputs if they are batches.
package claimtest
