package failures

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"example.com/recbeam.git/sdf/tfrecord"
)

// inputRecords is how many records a scenario's file has, unless it says otherwise.
const inputRecords = 40

// An input is a TFRecord file. Each payload is an id, counting from 0, and padding.
type input struct {
	path    string
	offsets []int64 // of each record, then of the file's end
}

func (in input) size() int64 { return in.offsets[len(in.offsets)-1] }

// inside returns a position within record i, past its start.
func (in input) inside(i int) int64 { return in.offsets[i] + 5 }

// uneven pads records to several sizes.
func uneven(id int) int { return 60 - id%4*15 }

// writeInput writes the trial's file.
func (t *trial) writeInput(records int, padding func(id int) int) (input, error) {
	return writeRecords(filepath.Join(t.dir, "input.tfrecord"), records, padding)
}

func writeRecords(path string, records int, padding func(id int) int) (input, error) {
	var file bytes.Buffer
	w := tfrecord.NewWriter(&file, tfrecord.None)
	for id := range records {
		payload := binary.BigEndian.AppendUint64(nil, uint64(id))
		if err := w.Write(append(payload, make([]byte, padding(id))...)); err != nil {
			return input{}, err
		}
	}
	if err := w.Close(); err != nil {
		return input{}, err
	}
	if err := os.WriteFile(path, file.Bytes(), 0o600); err != nil {
		return input{}, err
	}
	in, _, err := readRecords(path)
	return in, err
}

// readRecords reads a whole file, which is small.
func readRecords(path string) (in input, ids []int64, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return input{}, nil, err
	}
	in.path = path
	for r := tfrecord.NewReader(bytes.NewReader(data)); ; {
		payload, err := r.Next()
		if errors.Is(err, io.EOF) {
			in.offsets = append(in.offsets, int64(len(data)))
			return in, ids, nil
		}
		if err != nil {
			return input{}, nil, fmt.Errorf("%s: %w", path, err)
		}
		in.offsets, ids = append(in.offsets, r.Offset()), append(ids, idOf(payload))
	}
}

func idOf(payload []byte) int64 { return int64(binary.BigEndian.Uint64(payload)) }
