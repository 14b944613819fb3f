package rows

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	pr "google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"

	"example.com/recbeam.git/bqio/bqlocal/internal/schema"
)

const (
	plainColumns = `{"name": "i", "type": "INT64"}, {"name": "s", "type": "STRING"}, {"name": "f", "type": "FLOAT64"},
		{"name": "is", "type": "INT64", "mode": "REPEATED"}, {"name": "fs", "type": "FLOAT64", "mode": "REPEATED"},
		{"name": "bs", "type": "BYTES", "mode": "REPEATED"}, {"name": "zs", "type": "INT64", "mode": "REPEATED"}`
	plainFields = `field {name: "i" number: 1 label: LABEL_OPTIONAL type: TYPE_INT64}
		field {name: "s" number: 2 label: LABEL_OPTIONAL type: TYPE_STRING}
		field {name: "f" number: 3 label: LABEL_OPTIONAL type: TYPE_DOUBLE}
		field {name: "is" number: 4 label: LABEL_REPEATED type: TYPE_INT64 options {packed: true}}
		field {name: "fs" number: 20 label: LABEL_REPEATED type: TYPE_FLOAT options {packed: true}}
		field {name: "bs" number: 3000 label: LABEL_REPEATED type: TYPE_BYTES}
		field {name: "zs" number: 70000 label: LABEL_REPEATED type: TYPE_SINT32}`
)

// oracle compares the checker and the decoder with protobuf's own parser, on a message with nesting.
type oracle struct {
	columns    schema.Schema
	descriptor *descriptorpb.DescriptorProto
	message    pr.MessageDescriptor
	checker    *Checker
	batch      *Batch
	decoder    *Decoder
}

func newOracle() *oracle {
	o := &oracle{
		columns: parseColumns(plainColumns + `, {"name": "one", "type": "RECORD", "fields": [` + plainColumns + `]},
			{"name": "many", "type": "RECORD", "mode": "REPEATED", "fields": [` + plainColumns + `]}`),
		descriptor: parseDescriptor(plainFields + ` nested_type {name: "In" ` + plainFields + `}
			field {name: "one" number: 5 label: LABEL_OPTIONAL type_name: "In"} field {name: "many" number: 6 label: LABEL_REPEATED type_name: "In"}`),
	}
	layout := must(Compile(o.descriptor, o.columns, Options{}))
	o.message, o.checker, o.batch = messageType(o.descriptor), NewChecker(layout), NewBatch(o.columns)
	o.decoder = must(NewDecoder(layout, nil, o.batch))
	return o
}

func (o *oracle) seeds() (rows [][]byte) {
	const full = `i: -1 s: "é and more" f: 0.5 is: [1, 300, -1] fs: [1.5, nan] bs: ["", "\xff"] zs: [-1, 1]`
	for _, text := range []string{"", full, `s: "short" i: 1 f: 1`, `s: "sixteen letters!" i: 72057594037927935`, "one {} many {}", "one {" + full + "} many {" + full + "} many {i: 1}", `one {s: "a" is: 2}`} {
		rows = append(rows, encode(o.descriptor, text))
	}
	return rows
}

// compare says whether the row is valid.
func (o *oracle) compare(t *testing.T, row []byte) bool {
	m := dynamicpb.NewMessage(o.message)
	valid := proto.Unmarshal(row, m) == nil && strictlyValid(o.message, row)
	// What lies after a row in its buffer must not matter.
	for _, after := range []string{"", strings.Repeat("\x01", 32), strings.Repeat("\xff", 32)} {
		if err := o.checker.Check(slices.Clip(append(slices.Clone(row), after...))[:len(row)]); (err == nil) != valid {
			t.Fatalf("row %x before %x: valid is %v, but the checker says %v", row, after, valid, err)
		}
	}
	if !valid {
		return false
	}
	if o.batch.Rows == 5 {
		o.batch.Reset()
	}
	at := o.batch.Rows
	must(0, o.decoder.Decode(row))
	if got, want := fmt.Sprint(o.batch.Map(at)), fmt.Sprint(toMap(m)); got != want {
		t.Fatalf("row %x:\n got %s\nwant %s", row, got, want)
	}
	return true
}

// strictlyValid applies the rules that protobuf's parser does not, to a row that it takes: no unknown
// fields, and UTF-8 in every string, even one that a later occurrence replaces.
func strictlyValid(md pr.MessageDescriptor, row []byte) bool {
	for len(row) > 0 {
		number, _, size := protowire.ConsumeField(row)
		_, _, tagSize := protowire.ConsumeTag(row)
		data, _ := protowire.ConsumeBytes(row[tagSize:])
		m, fd := dynamicpb.NewMessage(md), md.Fields().ByNumber(number)
		if proto.Unmarshal(row[:size], m) != nil || len(m.GetUnknown()) > 0 ||
			fd.Kind() == pr.StringKind && !utf8.Valid(data) || fd.Kind() == pr.MessageKind && !strictlyValid(fd.Message(), data) {
			return false
		}
		row = row[size:]
	}
	return true
}

func toMap(m pr.Message) map[string]any {
	convert := func(v pr.Value) any {
		switch x := v.Interface().(type) {
		case pr.Message:
			return toMap(x)
		case float32:
			return float64(x)
		}
		return v.Interface()
	}
	out := make(map[string]any)
	for i := range m.Descriptor().Fields().Len() {
		fd := m.Descriptor().Fields().Get(i)
		var value any
		if fd.IsList() {
			list := make([]any, m.Get(fd).List().Len())
			for j := range list {
				list[j] = convert(m.Get(fd).List().Get(j))
			}
			value = list
		} else if m.Has(fd) {
			value = convert(m.Get(fd))
		}
		out[string(fd.Name())] = value
	}
	return out
}

// Rows end to end are one row, with repeated and merged fields. Half of those are then damaged.
func TestAgreesWithProtobuf(t *testing.T) {
	o, random := newOracle(), rand.New(rand.NewPCG(1, 1))
	seeds, valid := o.seeds(), 0
	const trials = 10000
	for range trials {
		var row []byte
		for range 1 + random.IntN(4) {
			row = append(row, seeds[random.IntN(len(seeds))]...)
		}
		if i := random.IntN(len(row) + 1); i < len(row) {
			switch random.IntN(6) {
			case 0:
				row = row[:i]
			case 1:
				row[i] ^= 1 << random.IntN(8)
			case 2:
				row = slices.Delete(row, i, i+1)
			}
		}
		if o.compare(t, row) {
			valid++
		}
	}
	if valid < trials/2 || valid > trials*9/10 {
		t.Errorf("%d of %d rows were valid, which tests too little of one kind", valid, trials)
	}
}

func TestHalvesOfAMessageAreNotJoined(t *testing.T) {
	one := func(part ...byte) []byte { return protowire.AppendBytes([]byte{5<<3 | 2}, part) }
	if newOracle().compare(t, slices.Concat(one(1<<3), one(7))) {
		t.Error("a tag in one occurrence took its value from the next")
	}
}

func FuzzCheck(f *testing.F) {
	o := newOracle()
	for _, seed := range o.seeds() {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, row []byte) { o.compare(t, row) })
}

// Any literal that is accepted reads back as valid JSON, and as a literal that means the same.
func FuzzLiterals(f *testing.F) {
	types := []string{"DATE", "TIME", "DATETIME", "NUMERIC", "BIGNUMERIC", "JSON", "GEOGRAPHY", "INTERVAL", "STRING"}
	for _, c := range valueCases {
		if i := slices.Index(types, c[0]); i >= 0 && c[1] == "STRING" {
			f.Add(uint8(i), strings.Trim(c[2], `"'`))
		}
	}
	d := parseDescriptor(`field {name: "v" number: 1 label: LABEL_OPTIONAL type: TYPE_STRING}`)
	f.Fuzz(func(t *testing.T, which uint8, literal string) {
		columns := parseColumns(`{"name": "v", "type": "` + types[int(which)%len(types)] + `"}`)
		first, err := store(columns, d, protowire.AppendString([]byte{rowTag}, literal))
		if err != nil {
			return
		}
		var row struct{ F []struct{ V string } }
		if err := json.Unmarshal([]byte(first), &row); err != nil || !utf8.ValidString(first) {
			t.Fatalf("%q gave %q: %v", literal, first, err)
		}
		if second, err := store(columns, d, protowire.AppendString([]byte{rowTag}, row.F[0].V)); second != first {
			t.Fatalf("%q gave %s, and that gave %s, %v", literal, first, second, err)
		}
	})
}

// tabular returns a row of 7 integers, 7 floats and 26 strings of eight letters.
func tabular() (schema.Schema, Layout, []byte) {
	var columns, fields, values []string
	for i := range 40 {
		column, kind, value := "STRING", "STRING", `"abcdefgh"`
		if i < 7 {
			column, kind, value = "INT64", "INT64", fmt.Sprint(1<<(3*i))
		} else if i < 14 {
			column, kind, value = "FLOAT64", "DOUBLE", "0.25"
		}
		columns = append(columns, fmt.Sprintf(`{"name": "c%d", "type": "%s"}`, i, column))
		fields = append(fields, fmt.Sprintf(`field {name: "c%d" number: %d label: LABEL_OPTIONAL type: TYPE_%s}`, i, i+1, kind))
		values = append(values, fmt.Sprintf("c%d: %s", i, value))
	}
	s, d := parseColumns(strings.Join(columns, ",")), parseDescriptor(strings.Join(fields, " "))
	return s, must(Compile(d, s, Options{})), encode(d, strings.Join(values, " "))
}

func TestCheckDoesNotAllocate(t *testing.T) {
	o := newOracle()
	for _, row := range o.seeds() {
		if n := testing.AllocsPerRun(100, func() { must(0, o.checker.Check(row)) }); n > 0 {
			t.Errorf("row %x: %v allocations", row, n)
		}
	}
}

func BenchmarkCheck(b *testing.B) {
	_, layout, row := tabular()
	checker, row := NewChecker(layout), slices.Grow(row, skimWindow) // as in a request, where another row follows
	b.SetBytes(int64(len(row)))
	for b.Loop() {
		must(0, checker.Check(row))
	}
}

func BenchmarkDecode(b *testing.B) {
	columns, layout, row := tabular()
	batch := NewBatch(columns)
	decoder := must(NewDecoder(layout, nil, batch))
	b.SetBytes(int64(len(row)))
	for b.Loop() {
		if must(0, decoder.Decode(row)); batch.Rows == 2000 {
			batch.Reset()
		}
	}
}
