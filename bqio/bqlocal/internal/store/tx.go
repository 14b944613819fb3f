package store

import (
	"iter"
	"maps"
	"slices"
	"strconv"
	"time"
)

// Tx is the catalogue, held exclusively. It sees its own changes.
type Tx struct {
	s        *Store
	changes  []change
	undo     []func()
	released []uint64 // logs that lose a user if the transaction succeeds
	created  []uint64
}

// Do runs fn as one transaction: if it or the write to disk fails, nothing has changed.
func (s *Store) Do(fn func(*Tx) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	tx := Tx{s: s}
	err := tx.Try(func() error {
		if err := fn(&tx); err != nil {
			return err
		}
		return s.write(tx.changes)
	})
	for _, id := range append(tx.released, tx.created...) {
		s.use(id, -1)
	}
	return err
}

// Try runs fn, and takes back its changes if it fails.
func (tx *Tx) Try(fn func() error) error {
	before := *tx
	err := fn()
	if err != nil {
		for _, undo := range slices.Backward(tx.undo[len(before.undo):]) {
			undo()
		}
		tx.changes, tx.undo, tx.released = before.changes, before.undo, before.released
	}
	return err
}

// set puts a record into one of the maps, or with nil deletes it, and notes how to take that back.
func set[K comparable, V any](tx *Tx, m map[K]*V, key K, record *V, bucket, diskKey string) {
	put := func(v *V) {
		if m[key] = v; v == nil {
			delete(m, key)
		}
	}
	old := m[key]
	put(record)
	tx.undo = append(tx.undo, func() { put(old) })
	c := change{bucket: bucket, key: diskKey}
	if record != nil {
		c.record = record
	}
	tx.changes = append(tx.changes, c)
}

func (tx *Tx) retain(log uint64) {
	tx.s.use(log, 1)
	tx.undo = append(tx.undo, func() { tx.s.use(log, -1) })
}

// Dataset returns a dataset, or nil.
func (tx *Tx) Dataset(name Name) *Dataset { return tx.s.datasets[name] }

// Datasets returns every dataset, in no order.
func (tx *Tx) Datasets() iter.Seq[*Dataset] { return maps.Values(tx.s.datasets) }

// PutDataset adds or replaces a dataset.
func (tx *Tx) PutDataset(d *Dataset) {
	set(tx, tx.s.datasets, d.Name, d, datasetBucket, d.Name.String())
}

// DeleteDataset deletes a dataset with its tables.
func (tx *Tx) DeleteDataset(name Name) {
	for t := range tx.Tables() {
		if t.Name.Parent() == name {
			tx.DeleteTable(t.Name)
		}
	}
	set(tx, tx.s.datasets, name, nil, datasetBucket, name.String())
}

// Table returns a table, or nil.
func (tx *Tx) Table(name Name) *Table { return tx.s.tables[name] }

// Tables returns every table, in no order.
func (tx *Tx) Tables() iter.Seq[*Table] { return maps.Values(tx.s.tables) }

// PutTable adds or replaces a table's record. Its rows stay.
func (tx *Tx) PutTable(t *Table) { set(tx, tx.s.tables, t.Name, t, tableBucket, t.Name.String()) }

// DeleteTable deletes a table with its rows and streams.
func (tx *Tx) DeleteTable(name Name) {
	tx.RemoveSegments(name, func(*Segment) bool { return true })
	for st := range tx.Streams() {
		if st.Table == name {
			tx.DeleteStream(st)
		}
	}
	set(tx, tx.s.tables, name, nil, tableBucket, name.String())
}

// Segments returns a table's segments in order. The slice is valid until the next change.
func (tx *Tx) Segments(table Name) []*Segment { return tx.s.segments[table] }

func (tx *Tx) setSegments(table Name, segments []*Segment) {
	put := func(segments []*Segment) {
		if tx.s.segments[table] = segments; len(segments) == 0 {
			delete(tx.s.segments, table)
		}
	}
	old := tx.s.segments[table]
	put(segments)
	tx.undo = append(tx.undo, func() { put(old) })
}

func segmentKey(seg *Segment) string { return strconv.FormatUint(seg.ID, 10) }

// AddSegment adds rows to the end of a table.
func (tx *Tx) AddSegment(seg Segment) {
	if seg.Rows() == 0 {
		return
	}
	segments := tx.Segments(seg.Table)
	if n := len(segments) - 1; n >= 0 && seg.continues(segments[n]) {
		last := segments[n]
		seg.ID, seg.From, seg.Bytes, seg.Streamed = last.ID, last.From, last.Bytes+seg.Bytes, last.Streamed
		segments[n] = &seg
		tx.undo = append(tx.undo, func() { segments[n] = last })
	} else {
		tx.s.lastID++
		seg.ID = tx.s.lastID
		tx.retain(seg.Log)
		tx.setSegments(seg.Table, append(segments, &seg))
	}
	tx.changes = append(tx.changes, change{segmentBucket, segmentKey(&seg), &seg})
}

// continues says whether two segments can be one, which keeps a busy stream from making a record per append.
func (s *Segment) continues(last *Segment) bool {
	return s.Log == last.Log && s.From == last.To && !s.Streamed.IsZero() && s.Streamed.Sub(last.Streamed) < time.Minute
}

// RemoveSegments takes the chosen segments out of a table.
func (tx *Tx) RemoveSegments(table Name, chosen func(*Segment) bool) {
	var kept []*Segment
	for _, seg := range tx.Segments(table) {
		if !chosen(seg) {
			kept = append(kept, seg)
			continue
		}
		tx.changes = append(tx.changes, change{bucket: segmentBucket, key: segmentKey(seg)})
		tx.released = append(tx.released, seg.Log)
	}
	tx.setSegments(table, kept)
}

// NewLog returns an empty log. It is deleted unless this transaction gives it to a stream or a segment.
func (tx *Tx) NewLog() *Log {
	tx.s.lastID++
	l := tx.s.newLog(tx.s.lastID)
	l.loaded = true
	tx.s.logs[l.id] = l
	tx.s.use(l.id, 1)
	tx.created = append(tx.created, l.id)
	return l
}

// Log returns a log that is in use, or nil.
func (tx *Tx) Log(id uint64) *Log { return tx.s.logs[id] }

// Stream returns a write stream, or nil.
func (tx *Tx) Stream(name string) *Stream { return tx.s.streams[name] }

// Streams returns every write stream, in no order.
func (tx *Tx) Streams() iter.Seq[*Stream] { return maps.Values(tx.s.streams) }

// PutStream adds or replaces a write stream.
func (tx *Tx) PutStream(st Stream) {
	tx.retain(st.Log)
	if old := tx.Stream(st.Name); old != nil {
		tx.released = append(tx.released, old.Log)
	}
	set(tx, tx.s.streams, st.Name, &st, streamBucket, st.Name)
}

// TouchStream notes that a stream was used. That alone is not worth a write to disk, and is not undone.
func (tx *Tx) TouchStream(st Stream, now time.Time) {
	st.Used = now
	tx.s.streams[st.Name] = &st
}

// DeleteStream forgets a write stream.
func (tx *Tx) DeleteStream(st *Stream) {
	tx.released = append(tx.released, st.Log)
	set(tx, tx.s.streams, st.Name, nil, streamBucket, st.Name)
}

// Job returns a job, or nil.
func (tx *Tx) Job(project, id string) *Job { return tx.s.jobs[jobKey(project, id)] }

// Jobs returns every job, in no order.
func (tx *Tx) Jobs() iter.Seq[*Job] { return maps.Values(tx.s.jobs) }

// PutJob adds or replaces a job.
func (tx *Tx) PutJob(j *Job) {
	key := jobKey(j.Meta.JobReference.ProjectId, j.Meta.JobReference.JobId)
	set(tx, tx.s.jobs, key, j, jobBucket, key)
}

// DeleteJob forgets a job.
func (tx *Tx) DeleteJob(j *Job) {
	key := jobKey(j.Meta.JobReference.ProjectId, j.Meta.JobReference.JobId)
	set(tx, tx.s.jobs, key, nil, jobBucket, key)
}
