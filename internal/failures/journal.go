package failures

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"slices"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
)

func init() {
	beam.RegisterDoFn(&deliverFn{})
}

// A journal is a file in which DoFns tell the trial what happened. Metrics
// would not do, since a job that fails returns none. It is plain data, fit for a DoFn's field.
type journal struct {
	Path string
}

type entry struct {
	Note   string  `json:",omitempty"`
	Rows   []int64 `json:",omitempty"`
	Claims *Claims `json:",omitempty"`
}

// note records that something happened.
func (j journal) note(text string) error { return j.append(entry{Note: text}) }

// create is not left to append, which a bundle that outlives a failed job may call while the folder is being removed.
func (j journal) create() error { return os.WriteFile(j.Path, nil, 0o600) }

// append makes one write, so that the entries of concurrent bundles do not mix.
func (j journal) append(e entry) error {
	line, err := json.Marshal(e)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(j.Path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = file.Write(append(line, '\n'))
	return errors.Join(err, file.Close())
}

func (j journal) entries() (entries []entry, err error) {
	data, err := os.ReadFile(j.Path)
	for line := range bytes.Lines(data) {
		var e entry
		if err := json.Unmarshal(line, &e); err != nil {
			return entries, err
		}
		entries = append(entries, e)
	}
	return entries, err
}

// notes returns the notes so far. If the journal cannot be read there are none, so a requirement on them fails.
func (j journal) notes() (notes []string) {
	entries, _ := j.entries()
	for _, e := range entries {
		if e.Note != "" {
			notes = append(notes, e.Note)
		}
	}
	return notes
}

func (j journal) has(note string) bool { return slices.Contains(j.notes(), note) }

func (j journal) rows() (ids []int64, err error) {
	entries, err := j.entries()
	for _, e := range entries {
		ids = append(ids, e.Rows...)
	}
	return ids, err
}

// claims returns those of the first reader that failed, or nil.
func (j journal) claims() *Claims {
	entries, _ := j.entries()
	for _, e := range entries {
		if e.Claims != nil {
			return e.Claims
		}
	}
	return nil
}

// deliver makes the journal the destination of a PCollection<int64> of ids.
func (t *trial) deliver(ids beam.PCollection) {
	beam.ParDo0(t.scope, &deliverFn{Journal: t.journal}, ids)
}

// deliverFn stores a bundle's rows only if the bundle finishes.
type deliverFn struct {
	Journal journal
	ids     []int64
}

func (f *deliverFn) StartBundle()            { f.ids = nil }
func (f *deliverFn) ProcessElement(id int64) { f.ids = append(f.ids, id) }
func (f *deliverFn) FinishBundle() error     { return f.Journal.append(entry{Rows: f.ids}) }
