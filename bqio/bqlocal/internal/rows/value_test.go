package rows

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	bq "google.golang.org/api/bigquery/v2"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	pr "google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"

	"example.com/recbeam.git/bqio/bqlocal/internal/schema"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func parseColumns(fields string) schema.Schema {
	api := new(bq.TableSchema)
	return must(schema.Parse(must(api, json.Unmarshal([]byte(`{"fields": [`+fields+`]}`), api))))
}

func parseDescriptor(text string) *descriptorpb.DescriptorProto {
	d := new(descriptorpb.DescriptorProto)
	return must(d, prototext.Unmarshal([]byte(`name: "Row" `+text), d))
}

func messageType(d *descriptorpb.DescriptorProto) pr.MessageDescriptor {
	return must(protodesc.NewFile(&descriptorpb.FileDescriptorProto{
		Name: proto.String("row.proto"), MessageType: []*descriptorpb.DescriptorProto{d},
		Dependency: []string{"google/protobuf/timestamp.proto", "google/protobuf/duration.proto", "google/protobuf/wrappers.proto"},
	}, protoregistry.GlobalFiles)).Messages().Get(0)
}

func encode(d *descriptorpb.DescriptorProto, text string) []byte {
	m := dynamicpb.NewMessage(messageType(d))
	return must(proto.MarshalOptions{AllowPartial: true, Deterministic: true}.Marshal(
		must(m, prototext.UnmarshalOptions{AllowPartial: true}.Unmarshal([]byte(text), m))))
}

// store takes a row all the way, through a stored layout, and returns it as the REST API would.
func store(columns schema.Schema, d *descriptorpb.DescriptorProto, row []byte) (string, error) {
	layout, err := Compile(d, columns, Options{Now: time.Date(2020, 2, 29, 1, 2, 3, 0, time.UTC)})
	if err != nil {
		return "", err
	}
	if err := NewChecker(layout).Check(slices.Grow(row, skimWindow)); err != nil {
		return "", err
	}
	var stored Layout
	batch := NewBatch(columns)
	err = must(NewDecoder(*must(&stored, json.Unmarshal(must(json.Marshal(layout)), &stored)), nil, batch)).Decode(row)
	return string(JSONFormat{Int64Timestamps: true}.AppendRow(nil, must(batch, err), 0)), nil
}

// Each case is a column's type, a proto type, a value in protobuf's text format, and what is read back. After
// "!" comes part of an error.
var valueCases = [][4]string{
	{"INT64", "INT64", "-9223372036854775808", "-9223372036854775808"},
	{"INT64", "INT32", "-1", "-1"},
	{"INT64", "UINT32", "4294967295", "4294967295"},
	{"INT64", "SINT32", "-2147483648", "-2147483648"},
	{"INT64", "SINT64", "-5", "-5"},
	{"INT64", "SFIXED32", "-5", "-5"},
	{"INT64", "SFIXED64", "-5", "-5"},
	{"INT64", "FIXED32", "4294967295", "4294967295"},
	{"INT64", "Color", "RED", "3"},
	{"INT64", "UINT64", "1", "!mismatched"},
	{"INT64", ".google.protobuf.Int64Value", "{}", "0"},
	{"INT64", ".google.protobuf.UInt64Value", "{}", "!mismatched"},
	{"FLOAT64", "DOUBLE", "-inf", "-Infinity"},
	{"FLOAT64", "DOUBLE", "nan", "NaN"},
	{"FLOAT64", "DOUBLE", "-0.0", "-0"},
	{"FLOAT64", "FLOAT", "0.1", "0.10000000149011612"},
	{"FLOAT64", "INT64", "1", "!mismatched"},
	{"BOOL", "BOOL", "false", "false"},
	{"BOOL", "INT64", "-7", "true"},
	{"BYTES", "STRING", `"a"`, "YQ=="},
	{`BYTES", "maxLength": "1`, "BYTES", `"é"`, "!BYTES(1) has maximum length 1 but got a value with length 2 on field v."},
	{`STRING", "maxLength": "1`, "STRING", `"é"`, "é"},
	{"STRING", "STRING", `"\"\\\n"`, `\"\\\u000a`},
	{"STRING", "STRING", `"\xff"`, "!not valid UTF-8"},
	{"STRING", "BYTES", `"a"`, "!mismatched"},
	{"STRING", "Color", "RED", "RED"},
	{"STRING", ".google.protobuf.StringValue", `{value: "a"}`, "a"},
	{"TIMESTAMP", "INT64", "-62135596800000000", "-62135596800000000"},
	{"TIMESTAMP", "INT64", "253402300800000000", "!Timestamp field value is out of range: 253402300800000000 on field v."},
	{"TIMESTAMP", ".google.protobuf.Timestamp", "{seconds: -1 nanos: 5000}", "-999995"},
	{"TIMESTAMP", ".google.protobuf.Timestamp", "{seconds: 9223372036854775807}", "!out of range"},
	{"DATE", "INT32", "-719162", "0001-01-01"},
	{"DATE", "INT32", "2932897", "!out of range"},
	{"DATE", "STRING", `"2020-2-29"`, "2020-02-29"},
	{"DATE", "STRING", `"2021-02-29"`, "!invalid DATE"},
	{"TIME", "STRING", `"1:2:3.4"`, "01:02:03.400000"},
	{"TIME", "STRING", `"01:02:03.123456789"`, "!invalid TIME"},
	{"TIME", "STRING", `"24:00:00"`, "!invalid TIME"},
	{"TIME", "INT64", fmt.Sprint((23<<12+59<<6+58)<<20 + 7), "23:59:58.000007"},
	{"TIME", "INT64", "86399999999", "20:07:29.483327"}, // a count of microseconds is not what it seems
	{"TIME", "INT64", "-1", "!out of range"},
	{"DATETIME", "STRING", `"1969-12-31 23:59:59.5"`, "1969-12-31T23:59:59.500000"},
	{"DATETIME", "STRING", `"2020-01-02"`, "2020-01-02T00:00:00"},
	{"DATETIME", "STRING", `"2020-01-02T03:04:05Z"`, "!invalid DATETIME"},
	{"DATETIME", "INT64", fmt.Sprint((9999<<26 + 12<<22 + 31<<17 + 1<<12) << 20), "9999-12-31T01:00:00"},
	{"DATETIME", "INT64", fmt.Sprint((2020<<26 + 13<<22 + 1<<17) << 20), "!out of range"},
	{"NUMERIC", "BYTES", `"\x00\xca\x9a\x3b"`, "1"},
	{"NUMERIC", "BYTES", `"\xff"`, "-0.000000001"},
	{"NUMERIC", "BYTES", `"\x00"`, "0"},
	{"NUMERIC", "BYTES", `""`, "!invalid NUMERIC"},
	{"NUMERIC", "STRING", `"-99999999999999999999999999999.999999999"`, "-99999999999999999999999999999.999999999"},
	{"NUMERIC", "STRING", `"1e29"`, "!out of range"},
	{"NUMERIC", "STRING", `"-0.0000000005"`, "-0.000000001"},
	{"NUMERIC", "STRING", `"1/3"`, "!invalid NUMERIC"},
	{"NUMERIC", "UINT64", "18446744073709551615", "18446744073709551615"},
	{"NUMERIC", "INT32", "-100", "-100"},
	{"NUMERIC", "DOUBLE", "0.1", "0.1"},
	{"NUMERIC", "DOUBLE", "inf", "!invalid NUMERIC"},
	{`NUMERIC", "precision": "3", "scale": "1`, "STRING", `"12.35"`, "12.4"},
	{`NUMERIC", "precision": "3", "scale": "1`, "STRING", `"99.95"`, "!out of range"},
	{"BIGNUMERIC", "BYTES", `"` + strings.Repeat(`\x00`, 31) + `\x80"`, "-578960446186580977117854925043439539266.34992332820282019728792003956564819968"},
	{"BIGNUMERIC", "BYTES", `"` + strings.Repeat(`\x00`, 31) + `\x80\x00"`, "!out of range"},
	{"JSON", "STRING", `"[1]"`, "[1]"},
	{"JSON", "STRING", `"[1"`, "!invalid JSON"},
	{"GEOGRAPHY", "STRING", `"GeometryCollection(POINT EMPTY, MULTIPOINT((1 2), 3 4), POLYGON((0 0,1 1,0 1,0 0)))"`,
		"GeometryCollection(POINT EMPTY, MULTIPOINT((1 2), 3 4), POLYGON((0 0,1 1,0 1,0 0)))"},
	{"GEOGRAPHY", "STRING", `'{"type":"Point","coordinates":[1,2]}'`, `{\"type\":\"Point\",\"coordinates\":[1,2]}`},
	{"GEOGRAPHY", "STRING", `"POINT(1 91)"`, "!invalid GEOGRAPHY"},
	{"GEOGRAPHY", "STRING", `"POLYGON(1 2)"`, "!invalid GEOGRAPHY"},
	{"INTERVAL", "STRING", `"-1-2 3 -4:05:06.70"`, "-1-2 3 -4:5:6.7"},
	{"INTERVAL", "STRING", `"P1Y2M1WT25H-0.5S"`, "1-2 7 24:59:59.5"},
	{"INTERVAL", "STRING", `"10001-0 0 0:0:0"`, "!invalid INTERVAL"},
	{"INTERVAL", ".google.protobuf.Duration", "{seconds: -90}", "0-0 0 -0:1:30"},
}

func TestValues(t *testing.T) {
	for _, c := range valueCases {
		protoType := "type: TYPE_" + c[1]
		if c[1] != strings.ToUpper(c[1]) {
			protoType = `type_name: "` + c[1] + `"`
		}
		for mode, label := range map[string]string{"NULLABLE": "OPTIONAL", "REPEATED": "REPEATED"} {
			d := parseDescriptor(`enum_type {name: "Color" value {name: "RED" number: 3}}
				field {name: "v" number: 1 label: LABEL_` + label + ` ` + protoType + `}`)
			got, err := store(parseColumns(`{"name": "v", "mode": "`+mode+`", "type": "`+c[0]+`"}`), d, encode(d, "v: "+c[2]))
			checkOutcome(t, c, got, err, c[3], `{"v":"`+c[3]+`"}`)
		}
	}
}

func checkOutcome(t *testing.T, name any, got string, err error, outcome, want string) {
	t.Helper()
	if wantErr, fails := strings.CutPrefix(outcome, "!"); fails != (err != nil) || fails && !strings.Contains(err.Error(), wantErr) ||
		!fails && !strings.Contains(got, want) {
		t.Errorf("%v: got %s, %v", name, got, err)
	}
}

func TestPresenceAndNames(t *testing.T) {
	const (
		integer  = `{"name": "v", "type": "INT64"`
		required = integer + `, "mode": "REQUIRED"`
		v        = `field {name: "v" number: 1 label: LABEL_OPTIONAL type: TYPE_INT64`
		inner    = `nested_type {name: "In" field {name: "start" number: 1 label: LABEL_OPTIONAL type: TYPE_INT32}
			field {name: "end" number: 2 label: LABEL_OPTIONAL type: TYPE_INT32}} field {name: "v" number: 1 label: LABEL_OPTIONAL type_name: "In"}`
		dates  = `{"name": "v", "type": "RANGE", "rangeElementType": {"type": "DATE"}}`
		record = `{"name": "v", "type": "RECORD", "fields": [{"name": "end", "type": "INT64", "mode": "REQUIRED"}`
		start  = `, {"name": "start", "type": "INT64"}]}`
		date   = `field {name: "v" number: 1 label: LABEL_OPTIONAL type: TYPE_STRING default_value: ""}`
	)
	// Each case is the columns, the descriptor, the row, and the outcome.
	for _, c := range [][4]string{
		{integer + "}", v + "}", "", `"v":null`},
		{integer + "}", v + ` default_value: "-4"}`, "", `"v":"-4"`},
		{integer + `, "defaultValueExpression": "5"}`, v + "}", "", `"v":null`},
		{required + `, "defaultValueExpression": "5"}`, "", "", `"v":"5"`},
		{`{"name": "v", "type": "DATETIME", "defaultValueExpression": "current_datetime()"}`, "", "", `"2020-02-29T01:02:03"`},
		{`{"name": "v", "type": "DATE", "defaultValueExpression": "DATE '2001-2-3'"}`, "", "", `"2001-02-03"`},
		{`{"name": "v", "type": "DATE"}`, date, "", `!invalid DATE value ""`},
		{`{"name": "v", "type": "DATE"}`, date, `v: "2001-02-03"`, `"2001-02-03"`},
		{required + "}", v + "}", "", "!the required field is missing on field v."},
		{required + "}", v + "}", "v: 0", `"v":"0"`},
		{required + "}", "", "", "!incompatible fields"},
		{integer + `, "mode": "REPEATED"}`, v + "}", "", "!mismatched"},
		{`{"name": "V", "type": "INT64"}`, strings.Replace(v, "1", "100000", 1) + "}", "v: 1", `"v":"1"`},
		{`{"name": "图 像", "type": "INT64"}`, v + ` options {[google.cloud.bigquery.storage.v1.column_name]: "图 像"}}`, "v: 1", `"v":"1"`},
		{`{"name": "w", "type": "INT64"}`, v + "}", "", "!extra fields: 'v'"},
		{record + "]}", inner, "", "!extra fields: 'v.start'"},
		{record + start, inner, "", `[{"v":null}]`},
		{record + start, inner, "v {start: 1}", "!missing on field v.end."},
		{dates, inner, "v {end: 1}", `"[UNBOUNDED, 1970-01-02)"`},
		{dates, inner, "v {start: 1 end: 1}", "!must be before its end"},
	} {
		d := parseDescriptor(c[1])
		got, err := store(parseColumns(c[0]), d, encode(d, c[2]))
		checkOutcome(t, c, got, err, c[3], c[3])
	}
	for _, field := range []string{`field {name: "v" number: 1 label: LABEL_OPTIONAL type: TYPE_MESSAGE type_name: ".other.Type"}`, v + " proto3_optional: true}"} {
		_, err := store(parseColumns(integer+"}"), parseDescriptor(field), nil)
		checkOutcome(t, field, "", err, "!Invalid proto schema", "")
	}
}
