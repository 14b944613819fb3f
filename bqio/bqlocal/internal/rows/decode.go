package rows

import (
	"encoding/binary"
	"fmt"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	pr "google.golang.org/protobuf/reflect/protoreflect"

	"example.com/recbeam.git/bqio/bqlocal/internal/schema"
)

// Decoder adds stored rows of one Layout to a Batch, matching fields to columns by name.
type Decoder struct {
	batch *Batch
	root  *messageDecoder
}

type messageDecoder struct {
	fields  byNumber[boundField]
	bound   []*boundField
	absent  []*Vector // columns that the layout does not fill
	scratch scratch
}

// boundField is a field and the vector that it fills.
type boundField struct {
	*Field
	vector   *Vector
	wire     protowire.Type
	verbatim bool // the wire value is the column's value
	child    *messageDecoder
	seen     bool   // whether the current message has this singular message
	pending  []byte // and its bytes
}

// NewDecoder returns a Decoder that fills batch. If only is not nil, top-level fields whose schema.Key it
// lacks are passed over.
func NewDecoder(layout Layout, only []string, batch *Batch) (*Decoder, error) {
	if only != nil {
		layout = slices.DeleteFunc(slices.Clone(layout), func(f *Field) bool { return !slices.Contains(only, schema.Key(f.Column)) })
	}
	root, err := bind(layout, batch.Vectors)
	return &Decoder{batch: batch, root: root}, err
}

func bind(layout Layout, vectors []*Vector) (*messageDecoder, error) {
	byName := make(map[string]*Field, len(layout))
	for _, f := range layout {
		byName[schema.Key(f.Column)] = f
	}
	d := &messageDecoder{}
	for _, v := range vectors {
		f := byName[schema.Key(v.Column.Name)]
		if f == nil {
			d.absent = append(d.absent, v)
			continue
		}
		if f.Type != v.Column.Type || f.Repeated != v.Column.Repeated {
			return nil, fmt.Errorf("column %s is %s, but its stored values are not", f.Column, typeName(v.Column))
		}
		b := &boundField{Field: f, vector: v, wire: wireType(f.Kind), verbatim: f.isVerbatim()}
		if f.nested() {
			var err error
			if b.child, err = bind(f.Fields, v.Children); err != nil {
				return nil, err
			}
		}
		d.fields.set(f.Number, b)
		d.bound = append(d.bound, b)
	}
	return d, nil
}

func (f *Field) isVerbatim() bool {
	switch f.Type {
	case schema.Integer, schema.Timestamp:
		return f.Kind == pr.Int64Kind
	case schema.Float:
		return f.Kind == pr.DoubleKind
	case schema.String, schema.Bytes, schema.JSON, schema.Geography:
		return (f.Kind == pr.StringKind || f.Kind == pr.BytesKind) && !f.Lenient
	}
	return false
}

// Decode adds one row to the batch. It fails only on a row that a Checker would have refused, and leaves
// the batch unusable then.
func (d *Decoder) Decode(row []byte) error {
	err := d.root.decode(row, d.batch.Rows)
	d.batch.Rows++
	d.batch.Bytes += len(row)
	return err
}

// decode fills position at of each vector.
func (d *messageDecoder) decode(b []byte, at int) error {
	for i := 0; i < len(b); {
		tag, size := shortVarint(b, i)
		if size == 0 {
			if tag, size = protowire.ConsumeVarint(b[i:]); size < 0 {
				return errMalformed
			}
		}
		i += size
		f, wire := d.fields.get(tag>>3), protowire.Type(tag&7)
		if f != nil && f.verbatim && wire == f.wire && (f.vector.Len == at || f.Repeated) {
			// The commonest values are copied here, without a call.
			n, size := shortVarint(b, i)
			switch end := i + size + int(n); {
			case wire == protowire.BytesType && size > 0 && end <= len(b):
				f.vector.addData(b[i+size : end])
				i = end
				continue
			case wire == protowire.VarintType && size > 0:
				f.vector.addInt(int64(n))
				i += size
				continue
			case wire == protowire.Fixed64Type && i+8 <= len(b):
				f.vector.addInt(int64(binary.LittleEndian.Uint64(b[i:])))
				i += 8
				continue
			}
		}
		bits, data, n := consume(wire, b[i:])
		if n < 0 {
			return errMalformed
		}
		i += n
		var err error
		switch {
		case f == nil:
		case wire == f.wire:
			err = d.value(f, bits, data, at)
		case wire == protowire.BytesType && f.Repeated:
			err = d.packed(f, data)
		default:
			err = errMalformed
		}
		if err != nil {
			return err
		}
	}
	return d.finish(at)
}

func (d *messageDecoder) packed(f *boundField, data []byte) error {
	for len(data) > 0 {
		bits, _, n := consume(f.wire, data)
		if n < 0 {
			return errMalformed
		}
		if f.verbatim {
			f.vector.addInt(int64(bits))
		} else if err := d.value(f, bits, nil, 0); err != nil {
			return err
		}
		data = data[n:]
	}
	return nil
}

func (d *messageDecoder) value(f *boundField, bits uint64, data []byte, at int) (err error) {
	v := f.vector
	if f.child != nil {
		if !f.Repeated {
			f.seen, f.pending = true, merge(f.pending, data)
			return nil
		}
		v.Len++
		return f.child.decode(data, v.Len-1)
	}
	value := Value{Int: int64(bits), Data: data}
	if !f.verbatim {
		if value, err = f.convert(f.Kind, bits, data, &d.scratch); err != nil {
			return err
		}
	}
	if !f.Repeated && v.Len > at {
		v.dropLast()
	}
	v.add(value)
	return nil
}

// finish closes the lists, and fills in what the message did not have.
func (d *messageDecoder) finish(at int) error {
	for _, f := range d.bound {
		switch v := f.vector; {
		case f.Repeated:
			v.endList()
		case v.Len > at:
		case f.seen:
			message := f.pending
			f.seen, f.pending = false, nil
			v.Len++
			if err := f.child.decode(message, at); err != nil {
				return err
			}
		case f.Default != nil:
			v.add(*f.Default)
		default:
			v.addAbsent()
		}
	}
	for _, v := range d.absent {
		v.addAbsent()
	}
	return nil
}
