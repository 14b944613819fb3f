package rows

import (
	"bytes"
	"encoding/base64"
	"math"
	"slices"
	"strconv"
	"time"

	"cloud.google.com/go/civil"

	"example.com/recbeam.git/bqio/bqlocal/internal/schema"
)

// IsNull says whether value i is NULL.
func (v *Vector) IsNull(i int) bool {
	_, found := slices.BinarySearch(v.Nulls, int32(i))
	return found
}

func (v *Vector) time(i int) time.Time {
	if v.Column.Type == schema.Date {
		return time.UnixMicro(v.Ints[i] * microsPerDay).UTC()
	}
	return time.UnixMicro(v.Ints[i]).UTC()
}

// Map returns row i as Go values, by column name.
func (b *Batch) Map(i int) map[string]any { return goRecord(b.Vectors, i) }

func goRecord(vectors []*Vector, i int) map[string]any {
	record := make(map[string]any, len(vectors))
	for _, v := range vectors {
		if !v.Column.Repeated {
			record[v.Column.Name] = v.goValue(i)
			continue
		}
		list := make([]any, 0, v.Lists[i+1]-v.Lists[i])
		for j := v.Lists[i]; j < v.Lists[i+1]; j++ {
			list = append(list, v.goValue(int(j)))
		}
		record[v.Column.Name] = list
	}
	return record
}

func (v *Vector) goValue(i int) any {
	if v.IsNull(i) {
		return nil
	}
	switch t := v.Column.Type; t {
	case schema.Integer:
		return v.Ints[i]
	case schema.Float:
		return math.Float64frombits(uint64(v.Ints[i]))
	case schema.Boolean:
		return v.Ints[i] != 0
	case schema.Bytes:
		return append([]byte{}, v.Bytes(i)...)
	case schema.Timestamp:
		return v.time(i)
	case schema.Date:
		return civil.DateOf(v.time(i))
	case schema.Time:
		return civil.TimeOf(v.time(i))
	case schema.DateTime:
		return civil.DateTimeOf(v.time(i))
	case schema.Numeric, schema.BigNumeric:
		return decimalOf(t, v.Bytes(i))
	case schema.Interval:
		return IntervalOf(v.Bytes(i)).String()
	case schema.Record, schema.Range:
		return goRecord(v.Children, i)
	}
	return string(v.Bytes(i))
}

// JSONFormat writes rows as the REST API does: {"f": [{"v": ...}]}, with every scalar a string.
type JSONFormat struct {
	// Int64Timestamps selects microseconds over seconds with a fraction.
	Int64Timestamps bool
}

// AppendRow appends row i of a batch.
func (f JSONFormat) AppendRow(out []byte, b *Batch, i int) []byte { return f.record(out, b.Vectors, i) }

func (f JSONFormat) record(out []byte, vectors []*Vector, i int) []byte {
	out = append(out, `{"f":[`...)
	for n, v := range vectors {
		if n > 0 {
			out = append(out, ',')
		}
		if !v.Column.Repeated {
			out = f.cell(out, v, i)
			continue
		}
		out = append(out, `{"v":[`...)
		for j := v.Lists[i]; j < v.Lists[i+1]; j++ {
			if j > v.Lists[i] {
				out = append(out, ',')
			}
			out = f.cell(out, v, int(j))
		}
		out = append(out, "]}"...)
	}
	return append(out, "]}"...)
}

func (f JSONFormat) cell(out []byte, v *Vector, i int) []byte {
	out = append(out, `{"v":`...)
	switch {
	case v.IsNull(i):
		out = append(out, "null"...)
	case v.Column.Type == schema.Record:
		out = f.record(out, v.Children, i)
	default:
		out = append(f.text(append(out, '"'), v, i), '"')
	}
	return append(out, '}')
}

// text appends what goes between the quotes.
func (f JSONFormat) text(out []byte, v *Vector, i int) []byte {
	switch t := v.Column.Type; t {
	case schema.Integer:
		return strconv.AppendInt(out, v.Ints[i], 10)
	case schema.Float:
		return appendFloat(out, math.Float64frombits(uint64(v.Ints[i])))
	case schema.Boolean:
		return strconv.AppendBool(out, v.Ints[i] != 0)
	case schema.Bytes:
		return base64.StdEncoding.AppendEncode(out, v.Bytes(i))
	case schema.Timestamp:
		return f.timestamp(out, v.Ints[i])
	case schema.Date:
		return v.time(i).AppendFormat(out, time.DateOnly)
	case schema.Time:
		return appendClock(out, v.time(i))
	case schema.DateTime:
		return appendClock(v.time(i).AppendFormat(out, "2006-01-02T"), v.time(i))
	case schema.Numeric, schema.BigNumeric:
		scale, _ := decimalShape(t)
		out = append(out, decimalOf(t, v.Bytes(i)).FloatString(int(scale))...)
		return bytes.TrimSuffix(bytes.TrimRight(out, "0"), []byte("."))
	case schema.Interval:
		return append(out, IntervalOf(v.Bytes(i)).String()...)
	case schema.Range:
		out = f.bound(append(out, '['), v.Children[0], i)
		return append(f.bound(append(out, ", "...), v.Children[1], i), ')')
	}
	return appendEscaped(out, v.Bytes(i))
}

func (f JSONFormat) bound(out []byte, v *Vector, i int) []byte {
	if v.IsNull(i) {
		return append(out, "UNBOUNDED"...)
	}
	return f.text(out, v, i)
}

func (f JSONFormat) timestamp(out []byte, micros int64) []byte {
	if f.Int64Timestamps {
		return strconv.AppendInt(out, micros, 10)
	}
	if micros < 0 {
		out, micros = append(out, '-'), -micros
	}
	out = strconv.AppendInt(out, micros/1e6, 10)
	return time.UnixMicro(micros).AppendFormat(out, ".000000")
}

func appendClock(out []byte, t time.Time) []byte {
	if t.Nanosecond() == 0 {
		return t.AppendFormat(out, time.TimeOnly)
	}
	return t.AppendFormat(out, "15:04:05.000000")
}

func appendFloat(out []byte, v float64) []byte {
	switch {
	case math.IsInf(v, 1):
		return append(out, "Infinity"...)
	case math.IsInf(v, -1):
		return append(out, "-Infinity"...)
	}
	return strconv.AppendFloat(out, v, 'g', -1, 64)
}

// appendEscaped appends valid UTF-8 as the inside of a JSON string.
func appendEscaped(out, text []byte) []byte {
	const hex = "0123456789abcdef"
	for _, c := range text {
		switch {
		case c == '"' || c == '\\':
			out = append(out, '\\', c)
		case c < ' ':
			out = append(out, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		default:
			out = append(out, c)
		}
	}
	return out
}
