package bqio

import (
	"bytes"
	"encoding/binary"
	"errors"
	"reflect"
	"slices"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
)

func init() {
	beam.RegisterCoder(reflect.TypeFor[Batch](), marshalBatch, unmarshalBatch)
	beam.RegisterType(reflect.TypeFor[FailedRow]())
	beam.RegisterType(reflect.TypeFor[Commit]())
}

var errBatchCoding = errors.New("bqio: an encoded Batch is damaged")

// marshalBatch is Batch's coder. Beam's reflective one would allocate for each row. Beam also calls it to sample the
// size of a bundle's early batches, so rows and originals come last, where Join copies them into uncleared memory.
func marshalBatch(b Batch) ([]byte, error) {
	out := make([]byte, 0, len(b.Table)+len(b.Schema)+len(b.Source)+3*len(b.Rows)+3*len(b.Originals)+6*len(b.Offsets)+64)
	out = putSized(putSized(putSized(out, b.Table), b.Schema), b.Source)
	out = binary.AppendUvarint(out, uint64(len(b.Offsets)))
	for _, offset := range b.Offsets {
		out = binary.AppendUvarint(out, uint64(offset))
	}
	out = binary.AppendUvarint(out, uint64(len(b.failed)))
	for _, f := range b.failed {
		out = putSized(putSized(putSized(out, f.Table), f.Reason), f.Source)
		out = putSized(putSized(binary.AppendUvarint(out, uint64(f.Offset)), f.Original), f.Row)
	}
	for _, list := range [][][]byte{b.Rows, b.Originals} {
		out = binary.AppendUvarint(out, uint64(len(list)))
		for _, item := range list {
			out = binary.AppendUvarint(out, uint64(len(item)))
		}
	}
	return bytes.Join(slices.Concat([][]byte{out}, b.Rows, b.Originals), nil), nil
}

// unmarshalBatch returns a Batch whose rows point into data.
func unmarshalBatch(data []byte) (Batch, error) {
	c := batchCursor{rest: data}
	b := Batch{Table: c.text(), Schema: c.text(), Source: c.text()}
	if n := c.count(); n > 0 {
		b.Offsets = make([]int64, n)
		for i := range b.Offsets {
			b.Offsets[i] = int64(c.number())
		}
	}
	for n := c.count(); n > 0 && !c.damaged; n-- {
		b.failed = append(b.failed, FailedRow{
			Table: c.text(), Reason: c.text(), Source: c.text(), Offset: int64(c.number()), Original: c.bytes(), Row: c.bytes(),
		})
	}
	rowSizes, originalSizes := c.sizes(), c.sizes()
	b.Rows, b.Originals = c.list(rowSizes), c.list(originalSizes)
	if c.damaged || len(c.rest) > 0 {
		return Batch{}, errBatchCoding
	}
	return b, nil
}

func putSized[T string | []byte](out []byte, value T) []byte {
	return append(binary.AppendUvarint(out, uint64(len(value))), value...)
}

// batchCursor reads an encoded Batch. After damage it returns zero values.
type batchCursor struct {
	rest    []byte
	damaged bool
}

func (c *batchCursor) number() uint64 {
	value, n := binary.Uvarint(c.rest)
	if n <= 0 {
		*c = batchCursor{damaged: true}
		return 0
	}
	c.rest = c.rest[n:]
	return value
}

// count reads a number of items, each of which takes at least a byte.
func (c *batchCursor) count() int {
	n := c.number()
	if n > uint64(len(c.rest)) {
		*c = batchCursor{damaged: true}
		return 0
	}
	return int(n)
}

func (c *batchCursor) take(n int) []byte {
	if n > len(c.rest) {
		*c = batchCursor{damaged: true}
		return nil
	}
	value := c.rest[:n:n]
	c.rest = c.rest[n:]
	return value
}

func (c *batchCursor) bytes() []byte { return c.take(c.count()) }

func (c *batchCursor) text() string { return string(c.bytes()) }

func (c *batchCursor) sizes() []int {
	sizes := make([]int, c.count())
	for i := range sizes {
		sizes[i] = c.count()
	}
	return sizes
}

func (c *batchCursor) list(sizes []int) [][]byte {
	if len(sizes) == 0 {
		return nil
	}
	list := make([][]byte, len(sizes))
	for i, size := range sizes {
		list[i] = c.take(size)
	}
	return list
}
