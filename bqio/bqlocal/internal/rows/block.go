package rows

import (
	"errors"

	"google.golang.org/protobuf/encoding/protowire"
)

// rowTag introduces each row of a block: field 1, length-delimited.
const rowTag = 1<<3 | byte(protowire.BytesType)

var errBadBlock = errors.New("the rows are not a valid ProtoRows message")

// Next splits the first row off a block that is not empty.
func Next(block []byte) (row, rest []byte, err error) {
	row, n := protowire.ConsumeBytes(block[1:])
	if block[0] != rowTag || n < 0 {
		return nil, nil, errBadBlock
	}
	return row, block[1+n:], nil
}

// Skip returns a block without its first n rows.
func Skip(block []byte, n int64) (rest []byte, err error) {
	for ; n > 0 && err == nil; n-- {
		if len(block) == 0 {
			return nil, errBadBlock
		}
		_, block, err = Next(block)
	}
	return block, err
}

// Append adds a row to a block.
func Append(block, row []byte) []byte {
	return protowire.AppendBytes(append(block, rowTag), row)
}

// denseFields bounds the field numbers that are looked up in a slice; larger ones go through a map.
const denseFields = 1 << 14

// byNumber finds what belongs to a field number.
type byNumber[T any] struct {
	dense  []*T
	sparse map[uint64]*T
}

func (t *byNumber[T]) set(number int32, v *T) {
	if number <= 0 {
		return
	}
	if number >= denseFields {
		if t.sparse == nil {
			t.sparse = make(map[uint64]*T)
		}
		t.sparse[uint64(number)] = v
		return
	}
	for len(t.dense) <= int(number) {
		t.dense = append(t.dense, nil)
	}
	t.dense[number] = v
}

func (t *byNumber[T]) get(number uint64) *T {
	if number < uint64(len(t.dense)) {
		return t.dense[number]
	}
	return t.sparse[number]
}

// shortVarint reads a varint of one or two bytes, which most tags and lengths are. It returns a size of 0
// for any other. It is small enough to be inlined.
func shortVarint(b []byte, i int) (v uint64, size int) {
	if i < len(b) && b[i] < 0x80 {
		return uint64(b[i]), 1
	}
	if i+1 < len(b) && b[i+1] < 0x80 {
		return uint64(b[i]&0x7f) | uint64(b[i+1])<<7, 2
	}
	return 0, 0
}

// merge adds an occurrence of a singular message field to the earlier ones. Protobuf merges them, which is
// the same as reading them end to end.
func merge(earlier, next []byte) []byte {
	if len(earlier) == 0 {
		return next[:len(next):len(next)] // so that a later append copies
	}
	return append(earlier, next...)
}
