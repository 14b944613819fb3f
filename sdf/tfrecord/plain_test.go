package tfrecord_test

import (
	"bytes"
	"encoding/hex"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"example.com/recbeam.git/sdf/tfrecord"
)

// tensorflowFoo is what tf.io.TFRecordWriter writes for the one record "foo".
const tensorflowFoo = "0300000000000000b099490e666f6f618abefe"

func TestWriterMatchesTensorFlow(t *testing.T) {
	var buf bytes.Buffer
	w := tfrecord.NewWriter(&buf, tfrecord.None)
	if err := errors.Join(w.Write([]byte("foo")), w.Close(), w.Close()); err != nil {
		t.Fatal(err)
	}
	if got := hex.EncodeToString(buf.Bytes()); got != tensorflowFoo {
		t.Errorf("wrote %s, want %s", got, tensorflowFoo)
	}
	if w.Write(nil) == nil {
		t.Error("Write succeeded after Close")
	}
}

func TestWriterReportsAFailedDestination(t *testing.T) {
	for _, c := range []tfrecord.Compression{tfrecord.None, tfrecord.Gzip, tfrecord.Zlib} {
		pipe, dest := io.Pipe()
		pipe.CloseWithError(iotest.ErrTimeout)
		w := tfrecord.NewWriter(dest, c)
		if err := errors.Join(w.Write([]byte("buffered")), w.Close()); !errors.Is(err, iotest.ErrTimeout) {
			t.Errorf("%v: got %v, want the destination's error", c, err)
		}
	}
}

func TestReaderReadsWhatWriterWrote(t *testing.T) {
	for _, c := range []tfrecord.Compression{tfrecord.None, tfrecord.Gzip, tfrecord.Zlib} {
		file, want := nestedFile(t, "data", c, 50)
		r := tfrecord.NewReader(iotest.DataErrReader(iotest.OneByteReader(bytes.NewReader(file))))
		var got []string
		data, err := r.Next()
		for ; err == nil; data, err = r.Next() {
			got = append(got, describeRecord(tfrecord.Record{Path: "data", Offset: r.Offset(), Data: data}))
		}
		if !errors.Is(err, io.EOF) || !slices.Equal(got, want) {
			t.Errorf("%v: read %d records and then %v, want %d and EOF", c, len(got), err, len(want))
		}
	}
}

func TestReaderDoesNotWaitForMoreThanARecord(t *testing.T) {
	file, _ := hex.DecodeString(tensorflowFoo)
	r := tfrecord.NewReader(io.MultiReader(bytes.NewReader(file), iotest.ErrReader(iotest.ErrTimeout)))
	if data, err := r.Next(); string(data) != "foo" || err != nil {
		t.Fatalf("got %q, %v", data, err)
	}
	for range 2 {
		if _, err := r.Next(); !errors.Is(err, iotest.ErrTimeout) || !strings.Contains(err.Error(), "offset 19") {
			t.Errorf("got %v, want the source's error at offset 19", err)
		}
	}
}
