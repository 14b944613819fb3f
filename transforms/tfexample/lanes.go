package tfexample

import (
	"fmt"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/sdf"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/rtrackers/offsetrange"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
	"github.com/klauspost/compress/s2"

	"example.com/recbeam.git/sdf/claim"
	"example.com/recbeam.git/sdf/tfrecord"
)

// A side input anywhere in a lane would make the direct runner buffer the lane's records, and Prism spin a core.
// So a lane's elements are KV<[]byte, Range>, in which the key is the compressed schema that the pass works from.

func init() {
	beam.RegisterDoFn(&attachFn{})
	beam.RegisterDoFn(&attachKnownFn{})
	beam.RegisterDoFn(&laneFn{})
	register.Function4x0(attachJoined)
	register.Iter1[Schema]()
	register.Iter1[tfrecord.Range]()
	register.Emitter2[[]byte, tfrecord.Range]()
}

func pack(s Schema) []byte { return s2.EncodeBetter(nil, []byte(s.text)) }

func unpack(packed []byte) (Schema, error) {
	text, err := s2.Decode(nil, packed)
	return Schema{string(text)}, err
}

// attach pairs each range with the schema. A side input leaves the ranges spread over a distributed runner's workers.
// With lanes the runner is Prism, which spins a core in any stage that has one, so a join is cheaper there.
func attach(s beam.Scope, plan, schema beam.PCollection, lanes int) beam.PCollection {
	if lanes == 1 {
		return beam.ParDo(s, &attachFn{}, plan, beam.SideInput{Input: schema})
	}
	return beam.ParDo(s, attachJoined, beam.CoGroupByKey(s, beam.AddFixedKey(s, schema), beam.AddFixedKey(s, plan)))
}

func attachJoined(_ int, nextSchema func(*Schema) bool, nextRange func(*tfrecord.Range) bool, emit func([]byte, tfrecord.Range)) {
	var schema Schema
	nextSchema(&schema)
	packed := pack(schema)
	for r := (tfrecord.Range{}); nextRange(&r); {
		emit(packed, r)
	}
}

// attachKnownFn pairs each range with a schema that was known when the graph was built.
type attachKnownFn struct {
	Packed []byte
}

func (fn *attachKnownFn) ProcessElement(r tfrecord.Range) ([]byte, tfrecord.Range) {
	return fn.Packed, r
}

type attachFn struct {
	schema Schema
	packed []byte
}

func (fn *attachFn) ProcessElement(r tfrecord.Range, schema Schema) ([]byte, tfrecord.Range) {
	if fn.packed == nil || schema != fn.schema {
		fn.schema, fn.packed = schema, pack(schema)
	}
	return fn.packed, r
}

// laneFn keeps one lane's ranges.
type laneFn struct {
	Lane, Lanes int
}

func (fn *laneFn) ProcessElement(schema []byte, r tfrecord.Range, emit func([]byte, tfrecord.Range)) {
	if r.Lane(fn.Lanes) == fn.Lane {
		emit(schema, r)
	}
}

// eachLane calls build with the scope and the elements of each lane.
func eachLane(s beam.Scope, work beam.PCollection, lanes int, build func(s beam.Scope, work beam.PCollection)) {
	for i := range lanes {
		lane := s.Scope(fmt.Sprint("lane", i))
		build(lane, beam.ParDo(lane, &laneFn{Lane: i, Lanes: lanes}, work))
	}
}

// splittable makes a DoFn over a lane's elements splittable.
type splittable struct{}

func (splittable) CreateInitialRestriction(_ []byte, r tfrecord.Range) offsetrange.Restriction {
	return r.Restriction()
}

func (splittable) SplitRestriction(_ []byte, _ tfrecord.Range, all offsetrange.Restriction) []offsetrange.Restriction {
	return []offsetrange.Restriction{all}
}

func (splittable) RestrictionSize(_ []byte, _ tfrecord.Range, part offsetrange.Restriction) float64 {
	return part.Size()
}

func (splittable) CreateTracker(part offsetrange.Restriction) *sdf.LockRTracker {
	return claim.NewTracker(part)
}
