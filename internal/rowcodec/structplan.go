package rowcodec

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math/big"
	"reflect"
	"time"
	"unicode/utf8"
	"unsafe"

	"cloud.google.com/go/bigquery"
	"cloud.google.com/go/civil"
)

// A reader is a put that is handed the address of its value.
type reader = put[unsafe.Pointer]

func (e *Encoder) compileStruct() (err error) {
	t := deref(e.typ)
	if len(e.schema) == 0 {
		if e.schema, err = inferStruct(t, nil); err != nil {
			return err
		}
	}
	row, err := structReader(t, e.schema, "")
	if err != nil {
		return err
	}
	if e.typ.Kind() == reflect.Pointer {
		e.encode = func(b []byte, v any) ([]byte, error) { return row(b, reflect.ValueOf(v).UnsafePointer()) }
		return nil
	}
	scratch := reflect.New(t) // a struct inside an interface has no address
	e.encode = func(b []byte, v any) ([]byte, error) {
		scratch.Elem().Set(reflect.ValueOf(v))
		return row(b, scratch.UnsafePointer())
	}
	return nil
}

// fieldPlan encodes one field of a struct.
type fieldPlan struct {
	column
	hops   []uintptr // offsets of the embedded pointers on the way to the field
	offset uintptr
	prefix uint64 // the tag; 0 for a list, whose reader writes its own
	read   reader
	plain  reflect.Kind // String, Int64 or Float64 if the value is stored as it is, and needs no hop
}

// plainKinds are the fields that most rows are made of, with the column type that holds each unchanged.
var plainKinds = map[reflect.Type]bigquery.FieldType{
	reflect.TypeFor[string]():  bigquery.StringFieldType,
	reflect.TypeFor[int64]():   bigquery.IntegerFieldType,
	reflect.TypeFor[float64](): bigquery.FloatFieldType,
}

func structReader(t reflect.Type, schema bigquery.Schema, prefix string) (reader, error) {
	fields, err := structFields(t)
	if err != nil {
		return nil, err
	}
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = f.name
	}
	columns, err := match(names, schema, prefix)
	if err != nil {
		return nil, err
	}
	plans := make([]fieldPlan, len(fields))
	for i, f := range fields {
		if plans[i], err = planField(t, f, columns[i]); err != nil {
			return nil, err
		}
	}
	return func(b []byte, p unsafe.Pointer) ([]byte, error) {
		for i := range plans {
			f := &plans[i]
			// These cases spare the common fields four calls each.
			switch at := unsafe.Add(p, f.offset); {
			case f.plain == reflect.String && isShortASCII(*(*string)(at)):
				s := *(*string)(at)
				b = append(append(binary.AppendUvarint(b, f.prefix), byte(len(s))), s...)
				continue
			case f.plain == reflect.Int64:
				b = binary.AppendUvarint(binary.AppendUvarint(b, f.prefix), *(*uint64)(at))
				continue
			case f.plain == reflect.Float64:
				b = binary.LittleEndian.AppendUint64(binary.AppendUvarint(b, f.prefix), *(*uint64)(at))
				continue
			}
			out, err := f.append(b, p)
			if err == nil {
				b = out
			} else if !f.skips(err) {
				return b, f.explain(err)
			}
		}
		return b, nil
	}, nil
}

// isShortASCII reports whether s is valid UTF-8 at a glance, and its length takes one byte.
func isShortASCII(s string) bool {
	if len(s) >= utf8.RuneSelf {
		return false
	}
	var bits uint64
	b := unsafe.Slice(unsafe.StringData(s), len(s))
	for ; len(b) >= 8; b = b[8:] {
		bits |= binary.LittleEndian.Uint64(b)
	}
	for _, c := range b {
		bits |= uint64(c)
	}
	return bits&0x8080808080808080 == 0
}

func planField(t reflect.Type, f structField, c column) (plan fieldPlan, err error) {
	plan.column = c
	for _, i := range f.index {
		if t.Kind() == reflect.Pointer {
			plan.hops, plan.offset, t = append(plan.hops, plan.offset), 0, t.Elem()
		}
		plan.offset += t.Field(i).Offset
		t = t.Field(i).Type
	}
	switch {
	case c.Repeated && (t.Kind() == reflect.Slice || t.Kind() == reflect.Array):
		plan.read, err = listReader(t, c, f.json)
	case c.Repeated:
		err = c.mismatch(t)
	default:
		plan.prefix = c.tag()
		plan.read, err = valueReader(t, c, f.json)
		if plainKinds[t] == c.Type && plan.hops == nil {
			plan.plain = t.Kind()
		}
	}
	return plan, err
}

func (f *fieldPlan) append(b []byte, p unsafe.Pointer) ([]byte, error) {
	for _, hop := range f.hops {
		if p = *(*unsafe.Pointer)(unsafe.Add(p, hop)); p == nil {
			if f.Repeated {
				return b, nil
			}
			return b, errNull
		}
	}
	if f.prefix != 0 {
		b = appendVarint(b, f.prefix)
	}
	return f.read(b, unsafe.Add(p, f.offset))
}

// sliceHeader is the layout of every slice.
type sliceHeader struct {
	data   unsafe.Pointer
	len, _ int
}

func listReader(t reflect.Type, c column, asJSON bool) (reader, error) {
	read, err := valueReader(t.Elem(), c, asJSON)
	if err != nil {
		return nil, err
	}
	size, packed, tag, fixed := t.Elem().Size(), c.packed(), c.packedTag(), -1
	if t.Kind() == reflect.Array {
		fixed = t.Len()
	}
	return func(b []byte, p unsafe.Pointer) (_ []byte, err error) {
		n, start := fixed, 0
		if n < 0 {
			p, n = (*sliceHeader)(p).data, (*sliceHeader)(p).len
		}
		if packed && n > 0 {
			b, start = openLength(appendVarint(b, tag))
		}
		for i := range uintptr(n) {
			if !packed {
				b = appendVarint(b, tag)
			}
			if b, err = read(b, unsafe.Add(p, i*size)); err != nil {
				return b, err
			}
		}
		if start > 0 {
			b = closeLength(b, start)
		}
		return b, nil
	}, nil
}

// valueReader compiles the reader for one value of type t in column c.
func valueReader(t reflect.Type, c column, asJSON bool) (reader, error) {
	switch {
	case asJSON && c.Type != bigquery.JSONFieldType:
		return nil, c.mismatch(`field tagged "json"`)
	case isMessage(t):
		return messageReader(t, c)
	case t.Kind() == reflect.Pointer && t.Elem().Kind() != reflect.Pointer:
		read, err := valueReader(t.Elem(), c, asJSON)
		return func(b []byte, p unsafe.Pointer) ([]byte, error) {
			if p = *(*unsafe.Pointer)(p); p == nil {
				return b, errNull
			}
			return read(b, p)
		}, err
	case nullTypes[t] != "":
		read, err := valueReader(t.Field(0).Type, c, asJSON)
		valid := t.Field(1).Offset
		return func(b []byte, p unsafe.Pointer) ([]byte, error) {
			if !*(*bool)(unsafe.Add(p, valid)) {
				return b, errNull
			}
			return read(b, p)
		}, err
	case c.Type == bigquery.JSONFieldType && t.Kind() != reflect.String && !isBytes(t):
		return jsonReader(t, c), nil
	case t == rangeType && c.Type == bigquery.RangeFieldType:
		return rangeReader(c)
	case isRecord(t) && c.Type == bigquery.RangeFieldType:
		bounds, err := rangeSchema(c)
		if err != nil {
			return nil, err
		}
		read, err := structReader(t, bounds, c.path+".")
		return delimited(read), err
	case isRecord(t) && c.Type == bigquery.RecordFieldType:
		read, err := structReader(t, c.Schema, c.path+".")
		return delimited(read), err
	}
	if read := scalarReader(t, c); read != nil {
		return read, nil
	}
	return nil, c.mismatch(t)
}

// delimited puts a length before what p writes.
func delimited[T any](p put[T]) put[T] {
	return func(b []byte, v T) ([]byte, error) {
		b, start := openLength(b)
		b, err := p(b, v)
		if err != nil {
			return b, err
		}
		return closeLength(b, start), nil
	}
}

// load makes a reader of a put.
func load[T any](p put[T]) reader {
	if p == nil {
		return nil
	}
	return func(b []byte, at unsafe.Pointer) ([]byte, error) { return p(b, *(*T)(at)) }
}

type number interface {
	int | int8 | int16 | int32 | int64 | uint | uint8 | uint16 | uint32 | uint64 | float32 | float64
}

// widen makes a reader for a narrow number of a put for wide ones.
func widen[Narrow, Wide number](p put[Wide]) reader {
	if p == nil {
		return nil
	}
	return func(b []byte, at unsafe.Pointer) ([]byte, error) { return p(b, Wide(*(*Narrow)(at))) }
}

func scalarReader(t reflect.Type, c column) reader {
	switch {
	case t == timeType:
		return load(instantPut(c.Type))
	case t == dateType:
		return load(only(c.Type, bigquery.DateFieldType, putDate))
	case t == clockType:
		return load(only(c.Type, bigquery.TimeFieldType, putTime))
	case t == dateTimeType:
		return load(only(c.Type, bigquery.DateTimeFieldType, putDateTime))
	case t == ratType:
		return via(ratPut(c.Type), func(p unsafe.Pointer) *big.Rat { return (*big.Rat)(p) })
	case t == intervalType:
		return load(via(only(c.Type, bigquery.IntervalFieldType, putInterval), intervalOf))
	case t == durationType && c.Type == bigquery.IntervalFieldType:
		return load(via(putInterval, func(d time.Duration) interval { return interval{micros: d.Microseconds()} }))
	case isBytes(t):
		return bytesReader(c)
	case t.Kind() == reflect.Array && t.Elem().Kind() == reflect.Uint8:
		n := t.Len()
		return via(textPut(c.Type), func(p unsafe.Pointer) string { return unsafe.String((*byte)(p), n) })
	}
	return kindReader(t.Kind(), c.Type)
}

func kindReader(kind reflect.Kind, t bigquery.FieldType) reader {
	switch kind {
	case reflect.String:
		return load(textPut(t))
	case reflect.Bool:
		return load(boolPut(t))
	case reflect.Int:
		return widen[int](intPut(t))
	case reflect.Int8:
		return widen[int8](intPut(t))
	case reflect.Int16:
		return widen[int16](intPut(t))
	case reflect.Int32:
		return widen[int32](intPut(t))
	case reflect.Int64:
		return load(intPut(t))
	case reflect.Uint8:
		return widen[uint8](intPut(t))
	case reflect.Uint16:
		return widen[uint16](intPut(t))
	case reflect.Uint32:
		return widen[uint32](intPut(t))
	case reflect.Uint:
		return widen[uint](uintPut(t))
	case reflect.Uint64:
		return load(uintPut(t))
	case reflect.Float32:
		return widen[float32](floatPut(t))
	case reflect.Float64:
		return load(floatPut(t))
	}
	return nil
}

// bytesReader writes a nil slice as NULL where the column allows it, and as empty elsewhere.
func bytesReader(c column) reader {
	putText, nullable := textPut(c.Type), !c.Required && !c.Repeated
	if putText == nil {
		return nil
	}
	return load(func(b, v []byte) ([]byte, error) {
		if v == nil && nullable {
			return b, errNull
		}
		return putText(b, view(v))
	})
}

func jsonReader(t reflect.Type, c column) reader {
	nullable := !c.Required && !c.Repeated
	return func(b []byte, p unsafe.Pointer) ([]byte, error) {
		text, err := json.Marshal(reflect.NewAt(t, p).Interface())
		if err != nil {
			return b, err
		}
		if nullable && string(text) == "null" {
			return b, errNull
		}
		return putString(b, view(text))
	}
}

// rangeSchema describes a RANGE as the message that carries it.
func rangeSchema(c column) (bigquery.Schema, error) {
	if e := c.RangeElementType; e != nil && instantPut(e.Type) != nil {
		return bigquery.Schema{{Name: "start", Type: e.Type}, {Name: "end", Type: e.Type}}, nil
	}
	return nil, fmt.Errorf("RANGE column %s needs a RangeElementType of DATE, DATETIME or TIMESTAMP", c.path)
}

func rangeReader(c column) (reader, error) {
	bounds, err := rangeSchema(c)
	if err != nil {
		return nil, err
	}
	putBound := boundPut(bounds[0].Type)
	ends := [2]column{{bounds[0], c.path + ".start", 1}, {bounds[1], c.path + ".end", 2}}
	return delimited(load(func(b []byte, r bigquery.RangeValue) ([]byte, error) {
		for i, v := range [2]bigquery.Value{r.Start, r.End} {
			out, err := putBound(appendVarint(b, ends[i].tag()), v)
			if err == nil {
				b = out
			} else if !ends[i].skips(err) {
				return b, ends[i].explain(err)
			}
		}
		return b, nil
	})), nil
}

// boundPut takes one end of a bigquery.RangeValue; NULL means unbounded.
func boundPut(t bigquery.FieldType) put[bigquery.Value] {
	putInstant, putText := instantPut(t), textPut(t)
	return func(b []byte, v bigquery.Value) ([]byte, error) {
		date, isDate := v.(civil.Date)
		dateTime, isDateTime := v.(civil.DateTime)
		instant, isInstant := v.(time.Time)
		text, isText := v.(string)
		valid := v != nil
		switch n := v.(type) {
		case bigquery.NullDate:
			date, isDate, valid = n.Date, true, n.Valid
		case bigquery.NullDateTime:
			dateTime, isDateTime, valid = n.DateTime, true, n.Valid
		case bigquery.NullTimestamp:
			instant, isInstant, valid = n.Timestamp, true, n.Valid
		}
		switch {
		case !valid:
			return b, errNull
		case isDate && t == bigquery.DateFieldType:
			return putDate(b, date)
		case isDateTime && t == bigquery.DateTimeFieldType:
			return putDateTime(b, dateTime)
		case isInstant:
			return putInstant(b, instant)
		case isText:
			return putText(b, text)
		}
		return b, fmt.Errorf("a %T cannot bound a range of %s", v, t)
	}
}
