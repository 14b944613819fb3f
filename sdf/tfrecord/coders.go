package tfrecord

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"google.golang.org/protobuf/encoding/protowire"

	"example.com/recbeam.git/internal/frame"
)

func init() {
	beam.RegisterCoder(reflect.TypeFor[Record](), encodeRecord, decodeRecord)
	beam.RegisterCoder(reflect.TypeFor[Batch](), encodeBatch, decodeBatch)
	beam.RegisterCoder(reflect.TypeFor[Range](), encodeRange, decodeRange)
	beam.RegisterCoder(reflect.TypeFor[task](), encodeTask, decodeTask)
}

// Ranges and tasks are few, so gob is fast enough; unlike JSON it keeps a path that is not UTF-8.

func encodeRange(r Range) ([]byte, error) { return encodeGob(r.work) }

func decodeRange(data []byte) (r Range, err error) {
	err = gob.NewDecoder(bytes.NewReader(data)).Decode(&r.work)
	return r, err
}

func encodeTask(t task) ([]byte, error) { return encodeGob(t.work) }

func decodeTask(data []byte) (t task, err error) {
	err = gob.NewDecoder(bytes.NewReader(data)).Decode(&t.work)
	return t, err
}

func encodeGob(value any) ([]byte, error) {
	var buf bytes.Buffer
	err := gob.NewEncoder(&buf).Encode(value)
	return buf.Bytes(), err
}

func encodeRecord(r Record) []byte {
	out := make([]byte, 0, len(r.Path)+len(r.Data)+2*binary.MaxVarintLen64)
	return append(appendInts(protowire.AppendString(out, r.Path), r.Offset), r.Data...)
}

func decodeRecord(data []byte) (Record, error) {
	d := decoder{rest: data}
	r := Record{Path: d.string(), Offset: d.int()}
	r.Data = d.rest
	return r, d.err
}

func encodeBatch(b Batch) []byte {
	if b.scratch == nil {
		b.scratch = new(make([]byte, 0, len(b.Path)+3*len(b.ends)+64)) // room for the frames would be cleared first
	}
	out := protowire.AppendString((*b.scratch)[:0], b.Path)
	out = appendInts(out, int64(b.Compression), b.Stored, b.first, int64(len(b.Damage)))
	for _, d := range b.Damage {
		out = protowire.AppendString(appendInts(protowire.AppendString(out, d.Path), d.Offset, d.Length), d.Reason)
	}
	out = appendInts(out, int64(len(b.ends)))
	for _, end := range b.ends {
		out = appendInts(out, int64(end))
	}
	*b.scratch = append(out, b.frames...)
	return *b.scratch
}

func decodeBatch(data []byte) (Batch, error) {
	d := decoder{rest: data}
	b := Batch{Path: d.string(), Compression: Compression(d.int()), Stored: d.int(), first: d.int()}
	for range d.count() {
		b.Damage = append(b.Damage, Damage{Path: d.string(), Offset: d.int(), Length: d.int(), Reason: d.string()})
	}
	b.ends = make([]int, d.count())
	for i := range b.ends {
		if b.ends[i] = int(d.int()); b.ends[i] < b.start(i) || b.ends[i]-b.start(i) < frame.Overhead {
			return Batch{}, errMalformed
		}
	}
	if b.frames = d.rest; b.start(b.Len()) != len(b.frames) {
		d.err = errMalformed
	}
	return b, d.err
}

func appendInts(out []byte, values ...int64) []byte {
	for _, v := range values {
		out = protowire.AppendVarint(out, uint64(v))
	}
	return out
}

var errMalformed = errors.New("tfrecord: malformed encoded element")

// A decoder takes values off the front of rest. Its error is sticky.
type decoder struct {
	rest []byte
	err  error
}

func (d *decoder) advance(n int) {
	if n < 0 {
		d.rest, d.err = nil, errMalformed
		return
	}
	d.rest = d.rest[n:]
}

func (d *decoder) int() int64 {
	v, n := protowire.ConsumeVarint(d.rest)
	d.advance(n)
	return int64(v)
}

// count reads a number of items, each of which takes at least a byte.
func (d *decoder) count() int64 {
	n := d.int()
	if n < 0 || n > int64(len(d.rest)) {
		d.advance(-1)
		return 0
	}
	return n
}

func (d *decoder) string() string {
	s, n := protowire.ConsumeString(d.rest)
	d.advance(n)
	return s
}
