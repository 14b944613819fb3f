package rows

import (
	"fmt"
	"time"

	"example.com/recbeam.git/bqio/bqlocal/internal/schema"
)

const (
	microsPerDay = 24 * 60 * 60 * 1_000_000
	minDate      = -719162 // 0001-01-01
	maxDate      = 2932896 // 9999-12-31
	minTimestamp = minDate * microsPerDay
	maxTimestamp = (maxDate+1)*microsPerDay - 1
)

// convertTemporal reads a TIMESTAMP, DATE, TIME or DATETIME from a literal or from its integer encoding.
func convertTemporal(t schema.Type, isText bool, n int64, literal []byte) (int64, error) {
	if isText {
		v, ok := parseTemporal(t, literal)
		if !ok {
			return 0, invalid(t, literal)
		}
		return v, nil
	}
	v, ok, name := n, false, ""
	switch t {
	case schema.Timestamp:
		name, ok = "Timestamp", n >= minTimestamp && n <= maxTimestamp
	case schema.Date:
		name, ok = "Date", n >= minDate && n <= maxDate
	case schema.Time:
		v, ok = unpackClock(n)
		name, ok = "Time", ok && n>>37 == 0
	default:
		days, dateOK := civilDays(n>>46, n>>42&15, n>>37&31)
		v, ok = unpackClock(n)
		name, v, ok = "Datetime", days*microsPerDay+v, ok && dateOK
	}
	if !ok {
		return 0, fmt.Errorf("%s field value is out of range: %d", name, n)
	}
	return v, nil
}

// unpackClock reads the time of day from the low 37 bits of a bit-packed civil time.
func unpackClock(n int64) (int64, bool) {
	return clockMicros(n>>32&31, n>>26&63, n>>20&63, n&(1<<20-1))
}

func clockMicros(hour, minute, second, micros int64) (int64, bool) {
	return ((hour*60+minute)*60+second)*1e6 + micros, hour < 24 && minute < 60 && second < 60 && micros < 1e6
}

func civilDays(year, month, day int64) (int64, bool) {
	t := time.Date(int(year), time.Month(month), int(day), 0, 0, 0, 0, time.UTC)
	return t.Unix() / 86400, year >= 1 && year <= 9999 && month >= 1 && month <= 12 && int64(t.Day()) == day
}

func parseTemporal(t schema.Type, literal []byte) (int64, bool) {
	s := scanner{rest: literal}
	var v int64
	switch t {
	case schema.Date:
		v = s.date()
	case schema.Time:
		v = s.clock()
	default:
		v = s.date() * microsPerDay
		if s.accept(' ') || s.accept('T') || s.accept('t') {
			v += s.clock()
		}
	}
	return v, s.done()
}

// scanner reads a literal without allocating. Failure is sticky.
type scanner struct {
	rest   []byte
	failed bool
}

func (s *scanner) done() bool { return !s.failed && len(s.rest) == 0 }

func (s *scanner) require(ok bool) { s.failed = s.failed || !ok }

func (s *scanner) accept(c byte) bool {
	if len(s.rest) == 0 || s.rest[0] != c {
		return false
	}
	s.rest = s.rest[1:]
	return true
}

func (s *scanner) digits(least, most int) int64 {
	var v int64
	n := 0
	for ; n < most && n < len(s.rest) && s.rest[n]-'0' <= 9; n++ {
		v = v*10 + int64(s.rest[n]-'0')
	}
	s.rest = s.rest[n:]
	s.require(n >= least)
	return v
}

// after reads a separator and the one or two digits that follow it.
func (s *scanner) after(separator byte) int64 {
	s.require(s.accept(separator))
	return s.digits(1, 2)
}

func (s *scanner) date() int64 {
	days, ok := civilDays(s.digits(4, 4), s.after('-'), s.after('-'))
	s.require(ok)
	return days
}

func (s *scanner) clock() int64 {
	micros, ok := clockMicros(s.digits(1, 2), s.after(':'), s.after(':'), s.fraction())
	s.require(ok)
	return micros
}

// fraction reads an optional fraction of a second, as microseconds.
func (s *scanner) fraction() int64 {
	if !s.accept('.') {
		return 0
	}
	before := len(s.rest)
	v := s.digits(1, 6)
	for range 6 - (before - len(s.rest)) {
		v *= 10
	}
	return v
}
