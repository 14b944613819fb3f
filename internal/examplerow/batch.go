package examplerow

import "errors"

// Records is a run of records from one file.
type Records interface {
	Len() int
	Data(i int) []byte
	Offset(i int) int64
}

// Batch is the rows of a run of records, in memory of its own.
type Batch struct {
	Rows      [][]byte
	Offsets   []int64
	Originals [][]byte // nil unless asked for
}

// Encode transcodes a run of records. It calls reject for each bad one, and stops if that returns an error.
func (t *Transcoder) Encode(file string, records Records, originals bool, reject func(i int, reason error) error) (Batch, error) {
	n, input := records.Len(), 0
	for i := range n {
		input += len(records.Data(i))
	}
	b := Batch{Rows: make([][]byte, 0, n), Offsets: make([]int64, 0, n)}
	var kept []byte
	if originals {
		b.Originals, kept = make([][]byte, 0, n), make([]byte, 0, input)
	}
	var out []byte
	for i := range n {
		record, offset := records.Data(i), records.Offset(i)
		if cap(out)-len(out) < t.sizer.row(len(record)) {
			out = make([]byte, 0, t.sizer.buffer(input, len(record)))
		}
		input -= len(record)
		start := len(out)
		var err error
		if out, err = t.Append(out, file, offset, record); err != nil {
			if !errors.Is(err, ErrNoColumns) {
				err = reject(i, err)
			}
			if err != nil {
				return Batch{}, err
			}
			continue
		}
		t.sizer.note(len(record), len(out)-start)
		b.Rows, b.Offsets = append(b.Rows, out[start:len(out):len(out)]), append(b.Offsets, offset)
		if originals {
			kept = append(kept, record...)
			b.Originals = append(b.Originals, kept[len(kept)-len(record):len(kept):len(kept)])
		}
	}
	return b, nil
}

// sizer predicts the size of rows from that of recent ones, so that a batch nearly always takes one buffer with
// little to spare. If the buffer runs out, the remaining rows get another, and no row is copied.
type sizer struct {
	input, output float64 // bytes of recent records, and of their rows
	ratio         float64
}

func (s *sizer) note(record, row int) {
	const memory = 4 << 20
	s.input, s.output = s.input+float64(record+1), s.output+float64(row)
	s.ratio = s.output / s.input
	if s.input > memory {
		s.input, s.output = s.input/2, s.output/2
	}
}

// row guesses the size of one record's row.
func (s *sizer) row(record int) int { return int(s.ratio*float64(record)) + 64 }

// buffer guesses the room needed for the rows of the input that is left, the next record included.
func (s *sizer) buffer(input, next int) int {
	if s.input == 0 {
		return next + 64 // nothing to go by until this one is done
	}
	return int(min(s.ratio, 8)*float64(input)*1.02) + 1024
}
