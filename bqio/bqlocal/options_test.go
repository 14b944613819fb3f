package bqlocal_test

import (
	"fmt"
	"math"
	"net/http"
	"reflect"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/bigquery"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/types/descriptorpb"

	"example.com/recbeam.git/bqio/bqlocal"
)

func codeOf(err error) string { return status.Code(err).String() }

// ending tells how the last request, which failed, was answered.
func (a *appender) ending(err error) string {
	if a.last == nil {
		return codeOf(err) + " ends"
	}
	return codeOf(err) + " in band"
}

func (f *fixture) storeFloat32(v float32) string {
	f.createTable("floats", bigquery.Schema{{Name: "id", Type: bigquery.FloatFieldType}})
	a := f.connect("projects/local/datasets/d/tables/floats/_default")
	a.descriptor = descriptor()
	a.descriptor.Field[0].Type = descriptorpb.FieldDescriptorProto_TYPE_FLOAT.Enum()
	_ = a.appendRows(noOffset, protowire.AppendFixed32([]byte{1<<3 | 5}, math.Float32bits(v))) // the rows show the outcome
	return fmt.Sprint(must(f.srv.Rows("d.floats")))
}

func (f *fixture) truncate() {
	f.createTable("empty", idAndName)
	f.ok(f.run("SELECT * FROM d.empty", "t", "WRITE_TRUNCATE_DATA"))
}

// switches has, for each field of Unconfirmed, what a client sees with it off and on.
var switches = map[string]struct {
	off, on string
	observe func(*fixture) string
}{
	"RefuseEmptyCommit": {"OK", "InvalidArgument", func(f *fixture) string { return codeOf(f.commit()) }},
	"RefuseRepeatedCommitName": {"OK[1]", "InvalidArgument[]", func(f *fixture) string {
		stream := f.finalized(1)
		return fmt.Sprint(codeOf(f.commit(stream, stream)), f.ids("t"))
	}},
	"AcceptEmptyAppend": {"InvalidArgument", "OK", func(f *fixture) string { return codeOf(f.connect(defaultName).append(noOffset)) }},
	"StoreOverlapTail": {"AlreadyExists[1]", "AlreadyExists[1 3]", func(f *fixture) string {
		a := f.connect(f.stream(committed))
		f.ok(a.append(0, 1))
		return fmt.Sprint(codeOf(a.append(0, 2, 3)), f.ids("t"))
	}},
	"StaleOffsetOnReconnect": {"OK AlreadyExists", "OutOfRange OK", func(f *fixture) string {
		stream := f.stream(pending)
		f.ok(f.connect(stream).append(0, 1))
		return codeOf(f.connect(stream).append(1, 2)) + " " + codeOf(f.connect(stream).append(1, 2))
	}},
	"NewConnectionEndsOld": {"OK", "Aborted", func(f *fixture) string {
		old := f.connect(f.stream(pending))
		f.ok(old.append(0, 1))
		f.ok(f.connect(old.stream).append(1, 2))
		return codeOf(old.append(2, 3))
	}},
	"AbortAfterRejection": {"OutOfRange", "Aborted", func(f *fixture) string {
		a := f.connect(f.stream(pending))
		f.wantCode(a.append(1, 1), codes.OutOfRange)
		return codeOf(a.append(2, 2))
	}},
	"SchemaErrorEndsCall": {"InvalidArgument in band", "InvalidArgument ends", func(f *fixture) string {
		a := f.connect(defaultName)
		a.descriptor = descriptor("nope")
		return a.ending(a.append(noOffset, 1))
	}},
	"QuotaErrorEndsCall": {"ResourceExhausted in band", "ResourceExhausted ends", func(f *fixture) string {
		f.srv.Inject(bqlocal.Fault{Action: bqlocal.Quota})
		a := f.connect(defaultName)
		return a.ending(a.append(noOffset, 1))
	}},
	"SizeErrorEndsCall": {"InvalidArgument in band", "InvalidArgument ends", func(f *fixture) string {
		a := f.connect(defaultName)
		return a.ending(a.appendRows(noOffset, row(1, strings.Repeat("x", 20<<20))))
	}},
	"OneRowErrorAtATime": {"[0 1]", "[0]", func(f *fixture) string {
		a := f.connect(defaultName)
		f.wantCode(a.appendRows(noOffset, []byte{8}, []byte{8}), codes.InvalidArgument)
		return fmt.Sprint(a.badRows())
	}},
	"RefuseRepeatedFlush": {"OK", "AlreadyExists", func(f *fixture) string {
		stream := f.stream(buffered)
		f.ok(f.connect(stream).append(0, 1))
		f.ok(f.flush(stream, 0))
		return codeOf(f.flush(stream, 0))
	}},
	"DenyMissingTable": {"NotFound", "PermissionDenied", func(f *fixture) string {
		_, err := f.tryStream("nope", pending)
		return codeOf(err)
	}},
	"PermissionTestFailsOpen": {"[]", "[bigquery.tables.get]", func(f *fixture) string {
		return fmt.Sprint(must(f.rest.Dataset("d").Table("nope").IAM().TestPermissions(f.Context(), []string{"bigquery.tables.get"})))
	}},
	"RefuseNaN":      {"[map[id:NaN]]", "[]", func(f *fixture) string { return f.storeFloat32(float32(math.NaN())) }},
	"ShortestFloats": {"[map[id:0.10000000149011612]]", "[map[id:0.1]]", func(f *fixture) string { return f.storeFloat32(0.1) }},
	"ReplaceInvalidUTF8": {"InvalidArgument[]", "OK[map[id:1 name:a\uFFFD]]", func(f *fixture) string {
		return fmt.Sprint(codeOf(f.connect(defaultName).appendRows(noOffset, row(1, "a\xff"))), must(f.srv.Rows("d.t")))
	}},
	"CopyFreshRows": {"[]", "[1]", func(f *fixture) string {
		f.insert("t", 1)
		f.ok(f.wait(f.rest.Dataset("d").Table("copy").CopierFrom(f.table).Run(f.Context())))
		return fmt.Sprint(f.ids("copy"))
	}},
	"ForgetJobsEarly": {"false", "true", func(f *fixture) string {
		q := f.query("SELECT * FROM d.t", "copy", bigquery.WriteAppend)
		q.JobID = "once"
		must(q.Run(f.Context()))
		f.srv.Advance(25 * time.Hour)
		_, err := q.Run(f.Context())
		return fmt.Sprint(err == nil)
	}},
	"TruncateEndsStreams": {"<nil>", "stream error STREAM_NOT_FOUND", func(f *fixture) string {
		stream := f.finalized(1)
		f.truncate()
		return fmt.Sprint(f.commit(stream))
	}},
	"LoseRowsAfterReplace": {"[1 2]", "[2]", func(f *fixture) string {
		f.truncate()
		f.insert("t", 1)
		f.srv.Advance(time.Minute)
		f.insert("t", 2)
		return fmt.Sprint(f.ids("t"))
	}},
	"KeepFreshRowsOnTruncate": {"[]", "[1]", func(f *fixture) string {
		f.insert("t", 1)
		f.truncate()
		return fmt.Sprint(f.ids("t"))
	}},
}

// stopped makes time pass only by Advance.
func stopped() bqlocal.Option {
	now := time.Now()
	return bqlocal.Clock(func() time.Time { return now })
}

func TestEverySwitchChangesWhatClientsSee(t *testing.T) {
	for field := range reflect.TypeFor[bqlocal.Unconfirmed]().Fields() {
		t.Run(field.Name, func(t *testing.T) {
			c, ok := switches[field.Name]
			if !ok {
				t.Fatal("the switch has no test")
			}
			for on, want := range map[bool]string{false: c.off, true: c.on} {
				var u bqlocal.Unconfirmed
				reflect.ValueOf(&u).Elem().FieldByIndex(field.Index).SetBool(on)
				if got := c.observe(start(t, bqlocal.WithUnconfirmed(u), stopped())); got != want {
					t.Errorf("with the switch %v: got %s, want %s", on, got, want)
				}
			}
		})
	}
}

func limited(t *testing.T, l bqlocal.Limits) *fixture {
	return start(t, bqlocal.WithLimits(l), stopped())
}

func TestRequestAndCommitLimits(t *testing.T) {
	f := limited(t, bqlocal.Limits{RequestBytes: 5000, CommitStreams: 2, CommitBytes: 3000})
	a := f.connect(f.stream(pending))
	f.wantText(a.appendRows(0, row(1, strings.Repeat("x", 5000))), "AppendRows request too large")
	f.ok(a.appendRows(0, row(1, strings.Repeat("x", 4000))))
	must(f.finalize(a.stream))
	f.wantText(f.commit(a.stream), "Too many bytes")
	streams := []string{f.finalized(1), f.finalized(2), f.finalized(3)}
	f.wantText(f.commit(streams...), "Too many streams")
	f.ok(f.commit(streams[:2]...))
	f.wantIDs(1, 2)
}

func TestQuotasRefill(t *testing.T) {
	f := limited(t, bqlocal.Limits{StreamsPerHour: 1, BytesPerSecond: 10, Connections: 1, TableUpdatesPer10s: 1, TableJobsPerDay: 1})
	for name, c := range map[string]struct {
		use    func() bool
		refill time.Duration
	}{
		"streams": {func() bool { _, err := f.tryStream("t", pending); return err == nil }, time.Hour},
		"updates": {func() bool {
			status, _ := f.http("PATCH", "/datasets/d/tables/t", "{}")
			return status == http.StatusOK
		}, 10 * time.Second},
		"jobs": {func() bool { return f.run("SELECT * FROM d.t", "t", bigquery.WriteTruncate) == nil }, 24 * time.Hour},
	} {
		first := c.use()
		f.srv.Advance(c.refill - 1)
		second := c.use()
		f.srv.Advance(1)
		if third := c.use(); !first || second || !third {
			t.Errorf("%s: %v, %v and after the refill %v", name, first, second, third)
		}
	}

	a := f.connect(defaultName)
	f.ok(a.append(noOffset, 1))
	f.wantText(a.append(noOffset, 2), "Exceeds 'AppendRows throughput' quota")
	f.wantText(f.connect(defaultName).append(noOffset, 2), "Exceeds 'Concurrent connections' quota")
	f.srv.Advance(time.Second)
	f.ok(a.append(noOffset, 3))
	f.wantIDs(1, 3)
	if s := f.srv.Stats(); s.Streams != 2 || s.Connections != 1 || s.PeakConnections != 1 || s.Requests["AppendRows"] != 3 {
		t.Errorf("%+v", s)
	}
}

func TestAnIdleConnectionEndsButItsStreamLives(t *testing.T) {
	f := start(t, stopped())
	a := f.connect(f.stream(committed))
	f.ok(a.append(0, 1))
	f.srv.Advance(10 * time.Minute)
	_, err := a.rpc.Recv()
	f.wantCode(err, codes.Aborted)
	f.wantText(err, "inactive for 600 seconds")
	f.ok(f.connect(a.stream).append(1, 2))

	f = start(t, bqlocal.WithLimits(bqlocal.Limits{IdleConnection: time.Millisecond}))
	_, err = f.connect(defaultName).rpc.Recv()
	f.wantCode(err, codes.Aborted)
}

func TestStreamsAndTablesExpire(t *testing.T) {
	const day = 24 * time.Hour
	f := start(t, stopped())
	unfinished, finished, direct, buffer := f.stream(pending), f.finalized(1), f.stream(committed), f.stream(buffered)
	f.ok(f.connect(direct).append(0, 2))
	f.ok(f.connect(buffer).append(0, 3, 4))
	f.srv.Advance(4*time.Hour + 1)
	f.wantText(f.commit(finished), "INVALID_STREAM_STATE")
	f.ok(f.connect(unfinished).append(0, 5))
	f.srv.Advance(20 * time.Hour)
	f.wantCode(f.connect(unfinished).append(1, 5), codes.NotFound)
	f.srv.Advance(2 * day)
	f.wantCode(f.connect(direct).append(1, 6), codes.NotFound)
	f.ok(f.flush(buffer, 0))
	f.srv.Advance(7*day + 1)
	f.wantCode(f.flush(buffer, 1), codes.NotFound)
	f.wantIDs(2, 3)

	must(f.table.Update(t.Context(), bigquery.TableMetadataToUpdate{ExpirationTime: time.Now().Add(11 * day)}, ""))
	f.wantIDs(2, 3)
	f.srv.Advance(2 * day)
	f.createTable("t", idAndName)
	f.wantIDs()
}

func TestARecreatedTableIsNewToWriters(t *testing.T) {
	f := limited(t, bqlocal.Limits{RecreateDelay: time.Minute})
	stream, a := f.finalized(1), f.connect(defaultName)
	f.ok(a.append(noOffset, 2))
	f.ok(f.table.Delete(t.Context()))
	f.createTable("t", idAndName)
	_, err := f.tryStream("t", pending)
	f.wantCode(err, codes.NotFound)
	f.srv.Advance(time.Minute)
	f.wantText(f.commit(stream), "STREAM_NOT_FOUND")
	f.ok(a.append(noOffset, 3))
	f.wantIDs(3)
}
