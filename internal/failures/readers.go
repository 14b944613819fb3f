package failures

import (
	"context"
	"errors"
	"os"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/sdf"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/rtrackers/offsetrange"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"example.com/recbeam.git/sdf/claim"
	"example.com/recbeam.git/sdf/tfrecord"
)

func init() {
	register.Function1x2(measure)
	beam.RegisterDoFn(&loopFn{})
	beam.RegisterDoFn(&continuingLoopFn{})
	beam.RegisterDoFn(&shippedFn{})
	register.Emitter1[int64]()
}

// A reader is the heart of a scenario that lies in a splittable DoFn.
type reader struct {
	// loop is the body of ProcessElement.
	loop func(*reading) error
	// provoke says what the runner, or the world, does to the reader.
	provoke func(*trial, input) provocation
	// padding sets the size of each record. The default is uneven.
	padding func(id int) int
	// brokenTracker, if set, takes the place of the guard in the broken form.
	brokenTracker func(span) sdf.RTracker
	// continues makes ProcessElement return a continuation.
	continues bool
	// alsoShipped has package tfrecord's reader meet the provocation too.
	alsoShipped bool
	// onlyShipped is for a loop that cannot be mended on its own: the fixed form is package tfrecord's reader.
	onlyShipped bool
}

// readers is filled by init, and so is the same in every worker.
var readers = map[string]reader{}

func stockTracker(r span) sdf.RTracker { return offsetrange.NewTracker(r) }

// addReader adds a scenario whose pipelines read one file with rd.
func addReader(s Scenario, rd reader) {
	if rd.padding == nil {
		rd.padding = uneven
	}
	readers[s.Name] = rd
	s.WantRows = inputRecords
	s.provoke = func(t *trial) (err error) {
		if t.input, err = t.writeInput(inputRecords, rd.padding); err == nil {
			t.provocation = rd.provoke(t, t.input)
			t.provocation.Journal = t.journal
		}
		return err
	}
	s.broken = func(t *trial) error {
		file := beam.ParDo(t.scope, measure, beam.Create(t.scope, t.input.path))
		return t.read(newLoopFn(s.Name, !t.fixed, t.provocation), file)
	}
	s.fixed = s.broken
	shipped := func(t *trial) error {
		return t.read(&shippedFn{Runner: t.provocation}, tfrecord.Plan(t.scope, t.input.path))
	}
	switch {
	case rd.onlyShipped:
		s.fixed = shipped
	case rd.alsoShipped:
		s.shipped = shipped
	}
	add(s)
}

// read runs a pipeline that applies a splittable DoFn to a plan, and delivers its ids.
func (t *trial) read(fn any, plan beam.PCollection) error {
	if t.provocation.Change != "" {
		plan = beam.ParDo(t.scope, &changeFn{Path: t.input.path, Runner: t.provocation}, plan)
	}
	t.deliver(beam.ParDo(t.scope, fn, plan))
	return t.run(t.provocation.runOptions()...)
}

// A measuredFile is all the plan that a hand-written reader has.
type measuredFile struct {
	Path string
	Size int64
}

func measure(path string) (measuredFile, error) {
	info, err := os.Stat(path)
	if err != nil {
		return measuredFile{}, err
	}
	return measuredFile{path, info.Size()}, nil
}

func newLoopFn(scenario string, broken bool, p provocation) any {
	if readers[scenario].continues {
		return &continuingLoopFn{loopBase: loopBase{scenario, broken, p}}
	}
	return &loopFn{loopBase: loopBase{scenario, broken, p}}
}

// loopFn is a splittable DoFn around a scenario's loop.
type loopFn struct{ loopBase }

func (f *loopFn) ProcessElement(ctx context.Context, rt *sdf.LockRTracker, file measuredFile, emit func(int64)) (err error) {
	r := f.newReading(ctx, rt, file, emit)
	defer f.recordClaims(r, &err)
	if f.guarded() {
		defer claim.Finish(rt, file.Path, &err)
	}
	return f.run(r)
}

// continuingLoopFn is the same, for a loop that may ask to be resumed.
type continuingLoopFn struct {
	loopBase
	guard claim.Bundle
	last  *reading
}

func (f *continuingLoopFn) ProcessElement(ctx context.Context, rt *sdf.LockRTracker, file measuredFile, emit func(int64)) (sdf.ProcessContinuation, error) {
	if f.guarded() {
		f.guard.Watch(rt, file.Path)
	}
	f.last = f.newReading(ctx, rt, file, emit)
	err := f.run(f.last)
	if f.last.resume {
		return sdf.ResumeProcessingIn(0), err
	}
	return sdf.StopProcessing(), err
}

func (f *continuingLoopFn) FinishBundle(func(int64)) (err error) {
	defer f.recordClaims(f.last, &err)
	return f.guard.Finish()
}

// loopBase has what the two DoFns share.
type loopBase struct {
	Scenario string
	Broken   bool
	Runner   provocation
}

func (l *loopBase) CreateInitialRestriction(file measuredFile) span  { return span{End: file.Size} }
func (l *loopBase) SplitRestriction(_ measuredFile, all span) []span { return l.Runner.split(all) }
func (l *loopBase) RestrictionSize(_ measuredFile, r span) float64   { return max(r.Size(), 0) }

func (l *loopBase) CreateTracker(r span) *sdf.LockRTracker {
	if l.guarded() {
		return claim.NewTracker(r)
	}
	return sdf.NewLockRTracker(readers[l.Scenario].brokenTracker(r))
}

func (l *loopBase) guarded() bool { return !l.Broken || readers[l.Scenario].brokenTracker == nil }

func (l *loopBase) newReading(ctx context.Context, rt *sdf.LockRTracker, file measuredFile, emit func(int64)) *reading {
	return &reading{
		broken: l.Broken, start: rt.GetRestriction().(span).Start,
		ctx: ctx, rt: rt, runner: l.Runner, file: input{path: file.Path}, planned: file.Size, output: emit,
	}
}

func (l *loopBase) run(r *reading) (err error) {
	r.fail(l.Runner.noteRange(r.rt))
	if r.file, r.ids, err = readRecords(r.file.path); err != nil {
		return err
	}
	err = readers[l.Scenario].loop(r)
	return errors.Join(err, r.err)
}

// recordClaims keeps the claims of a reading that failed.
func (l *loopBase) recordClaims(r *reading, err *error) {
	if *err != nil && r != nil {
		*err = errors.Join(*err, l.Runner.Journal.append(entry{Claims: &Claims{r.start, r.end(), append([]int64{}, r.attempts...)}}))
	}
}

// shippedFn is the shipped reader, with its ranges open to the same provocations.
type shippedFn struct {
	Runner provocation
}

func (f *shippedFn) CreateInitialRestriction(r tfrecord.Range) span     { return r.Restriction() }
func (f *shippedFn) SplitRestriction(_ tfrecord.Range, all span) []span { return f.Runner.split(all) }
func (f *shippedFn) RestrictionSize(_ tfrecord.Range, r span) float64   { return max(r.Size(), 0) }
func (f *shippedFn) CreateTracker(r span) *sdf.LockRTracker             { return claim.NewTracker(r) }

func (f *shippedFn) ProcessElement(ctx context.Context, rt *sdf.LockRTracker, r tfrecord.Range, emit func(int64)) error {
	if err := f.Runner.noteRange(rt); err != nil {
		return err
	}
	return r.Scan(ctx, rt, func(b *tfrecord.Batch) error {
		for i := range b.Len() {
			emit(idOf(b.Data(i)))
		}
		return f.Runner.stall(ctx, rt, r.Restriction().End)
	})
}
