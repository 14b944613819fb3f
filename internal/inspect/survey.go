package inspect

import (
	"errors"

	"google.golang.org/protobuf/encoding/protowire"

	"example.com/recbeam.git/internal/exampleinfer"
	"example.com/recbeam.git/internal/exampleschema"
	"example.com/recbeam.git/internal/examplestats"
	"example.com/recbeam.git/internal/examplewire"
	"example.com/recbeam.git/internal/progress"
	"example.com/recbeam.git/internal/ranges"
)

// survey is what one worker has seen.
type survey struct {
	raw       bool
	collector *exampleinfer.Collector
	stats     examplestats.Table
	files     map[string]*File

	rawBytes               int64 // of the rows, if the records were loaded raw
	unparsed               int64
	foreign                bool // some record is another message, rather than over a limit
	largest, firstUnparsed *Place
}

func newSurvey(opts exampleschema.Options) *survey {
	return &survey{raw: opts.Format == exampleschema.Raw, collector: exampleinfer.NewCollector(opts), files: map[string]*File{}}
}

func (s *survey) add(b *ranges.Batch) error {
	file := s.files[b.Path]
	if file == nil {
		file = &File{Path: b.Path, Compression: b.Compression.String(), Damage: []Damage{}}
		s.files[b.Path] = file
	}
	file.Bytes += b.Stored
	file.Records += int64(len(b.Ends))
	for _, d := range b.Damage {
		file.Damage = append(file.Damage, Damage(d))
	}
	for offset, record := range records(b) {
		if err := s.addRecord(Place{Path: b.Path, Offset: offset, Bytes: int64(len(record))}, record); err != nil {
			return err
		}
	}
	progress.Advance(progress.Reading, b.Stored)
	return nil
}

func (s *survey) addForeign(file File) {
	s.files[file.Path] = &file
	progress.Advance(progress.Reading, file.Bytes)
}

func (s *survey) addRecord(at Place, record []byte) error {
	s.rawBytes += int64(1 + protowire.SizeBytes(len(record)))
	if at.larger(s.largest) {
		s.largest = new(at)
	}
	if s.raw {
		return nil
	}
	bad, fatal := s.collector.Add(at.Path, at.Offset, record)
	switch {
	case fatal != nil:
		return fatal
	case bad == nil:
		s.stats.Add(s.collector.Parsed())
	default:
		s.foreign = s.foreign || errors.Is(bad, examplewire.ErrForeign)
		if s.unparsed++; at.before(s.firstUnparsed) {
			at.Reason = bad.Error()
			s.firstUnparsed = new(at)
		}
	}
	return nil
}

func (p Place) before(q *Place) bool {
	return q == nil || p.Path < q.Path || p.Path == q.Path && p.Offset < q.Offset
}

func (p Place) larger(q *Place) bool {
	return q == nil || p.Bytes > q.Bytes || p.Bytes == q.Bytes && p.before(q)
}
