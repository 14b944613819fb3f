package store

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"slices"

	"example.com/recbeam.git/bqio/bqlocal/internal/rows"
	"example.com/recbeam.git/bqio/bqlocal/internal/schema"
)

// Snapshot is the rows that a table had at one moment.
type Snapshot struct {
	Rows, Bytes int64

	segments []*Segment
	logs     map[uint64]*Log
}

// Snapshot returns the rows of some segments. It can be read until the transaction ends, or if pinned until
// it is released.
func (tx *Tx) Snapshot(segments []*Segment) *Snapshot {
	snap := &Snapshot{segments: slices.Clone(segments), logs: make(map[uint64]*Log)}
	for _, seg := range segments {
		snap.Rows += seg.Rows()
		snap.Bytes += seg.Bytes
		snap.logs[seg.Log] = tx.Log(seg.Log)
	}
	return snap
}

// Pin keeps a snapshot's files, even if its table is deleted, until Store.Release.
func (tx *Tx) Pin(snap *Snapshot) {
	for id := range snap.logs {
		tx.retain(id)
	}
}

// Release undoes one Pin.
func (s *Store) Release(snap *Snapshot) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for id := range snap.logs {
		s.use(id, -1)
	}
}

// Cut divides the rows into at most n runs of about the same size in bytes, and returns where each ends.
func (snap *Snapshot) Cut(n int64) (ends []int64) {
	n = min(n, snap.Rows)
	var row, size, last int64 // the rows and bytes before a segment, and the last end
	part := int64(1)
	for _, seg := range snap.segments {
		for ; part < n; part++ {
			into := float64(snap.Bytes)*float64(part)/float64(n) - float64(size)
			if into >= float64(seg.Bytes) {
				break
			}
			// Every run gets a row, however uneven the segments are.
			end := row + int64(math.Round(into/float64(seg.Bytes)*float64(seg.Rows())))
			last = min(max(end, last+1), snap.Rows-(n-part))
			ends = append(ends, last)
		}
		row, size = row+seg.Rows(), size+seg.Bytes
	}
	if n > 0 {
		ends = append(ends, snap.Rows)
	}
	return ends
}

// A batch ends once it has this many bytes, or this many cells, since NULLs take no room in storage.
const (
	batchBytes = 768 << 10
	batchCells = 256 << 10
)

// Scan decodes the rows from position from up to position to, and passes them to fn in batches. The batch
// is reused after fn returns.
func (snap *Snapshot) Scan(columns schema.Schema, from, to int64, fn func(*rows.Batch) error) error {
	sc := scanner{batch: rows.NewBatch(columns), emit: fn, maxRows: max(1, batchCells/max(1, countColumns(columns)))}
	var position int64
	for _, seg := range snap.segments {
		first, end := max(from-position, 0), min(to-position, seg.Rows())
		if first < end {
			if err := sc.scan(snap.logs[seg.Log], seg.Only, seg.From+first, seg.From+end); err != nil {
				return err
			}
		}
		position += seg.Rows()
	}
	if sc.batch.Rows == 0 {
		return nil
	}
	return fn(sc.batch)
}

func countColumns(columns schema.Schema) int {
	n := len(columns)
	for i := range columns {
		n += countColumns(columns[i].Fields)
	}
	return n
}

type scanner struct {
	batch   *rows.Batch
	emit    func(*rows.Batch) error
	maxRows int
	buf     []byte
}

// scan decodes a run of one log's rows.
func (sc *scanner) scan(l *Log, only []string, row, end int64) error {
	f, err := os.Open(l.path)
	if err != nil {
		return err
	}
	defer f.Close()
	var decoder *rows.Decoder
	var layout extent
	for row < end {
		b, err := l.find(row)
		if err != nil {
			return err
		}
		if decoder == nil || b.layout != layout {
			layout = b.layout
			if decoder, err = sc.newDecoder(f, layout, only); err != nil {
				return err
			}
		}
		if sc.buf, err = readBody(f, b.extent, sc.buf); err != nil {
			return err
		}
		body, err := rows.Skip(sc.buf, row-b.firstRow)
		if err != nil || len(body) == 0 {
			return damaged(f, b.offset-headerSize, nil)
		}
		for ; row < end && len(body) > 0; row++ {
			if body, err = sc.decode(decoder, body); err != nil {
				return err
			}
		}
	}
	return nil
}

func (sc *scanner) newDecoder(f *os.File, at extent, only []string) (_ *rows.Decoder, err error) {
	if sc.buf, err = readBody(f, at, sc.buf); err != nil {
		return nil, err
	}
	var layout rows.Layout
	if err := json.Unmarshal(sc.buf, &layout); err != nil {
		return nil, fmt.Errorf("%w: %w", damaged(f, at.offset-headerSize, nil), err)
	}
	return rows.NewDecoder(layout, only, sc.batch)
}

// decode adds a block's first row to the batch, and returns the rest.
func (sc *scanner) decode(decoder *rows.Decoder, body []byte) ([]byte, error) {
	row, rest, err := rows.Next(body)
	if err == nil {
		err = decoder.Decode(row)
	}
	if err == nil && (sc.batch.Bytes >= batchBytes || sc.batch.Rows >= sc.maxRows) {
		err = sc.emit(sc.batch)
		sc.batch.Reset()
	}
	return rest, err
}
