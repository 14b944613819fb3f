package rows

import (
	"bytes"
	"encoding/json"
	"math"
	"strconv"
	"strings"
)

// shapeDepth is how many parentheses surround the points of each WKT shape.
var shapeDepth = map[string]int{
	"POINT": 1, "LINESTRING": 1, "MULTIPOINT": 1, "POLYGON": 2, "MULTILINESTRING": 2, "MULTIPOLYGON": 3,
}

const (
	collection        = "GEOMETRYCOLLECTION"
	maxCollectionNest = 32
)

// validGeography checks the syntax of WKT, and the outline of GeoJSON. It does not check geometry, such as
// whether a polygon's edges cross.
func validGeography(text []byte) bool {
	if text = bytes.TrimSpace(text); bytes.HasPrefix(text, []byte("{")) {
		var g struct {
			Type                    string
			Coordinates, Geometries []json.RawMessage
		}
		if json.Unmarshal(text, &g) != nil {
			return false
		}
		name := strings.ToUpper(g.Type)
		return name == collection && g.Geometries != nil || shapeDepth[name] > 0 && g.Coordinates != nil
	}
	s := scanner{rest: text}
	s.shape(0)
	return s.done()
}

// word reads up to the next space, comma or parenthesis.
func (s *scanner) word() []byte {
	s.rest = bytes.TrimSpace(s.rest)
	end := bytes.IndexAny(s.rest, " \t\r\n,()")
	if end < 0 {
		end = len(s.rest)
	}
	word := s.rest[:end]
	s.rest = s.rest[end:]
	return word
}

func (s *scanner) punctuation(c byte) bool {
	s.rest = bytes.TrimSpace(s.rest)
	return s.accept(c)
}

// list reads items in parentheses, and counts them.
func (s *scanner) list(item func()) (n int) {
	s.require(s.punctuation('('))
	for more := true; more && !s.failed; more = s.punctuation(',') {
		item()
		n++
	}
	s.require(s.punctuation(')'))
	return n
}

func (s *scanner) shape(nest int) {
	name := strings.ToUpper(string(s.word()))
	s.require(nest < maxCollectionNest && (name == collection || shapeDepth[name] > 0))
	switch word := s.word(); {
	case s.failed:
	case len(word) > 0:
		s.require(bytes.EqualFold(word, []byte("EMPTY")))
	case name == collection:
		s.list(func() { s.shape(nest + 1) })
	case name == "POINT":
		s.require(s.list(s.point) == 1)
	case name == "MULTIPOINT":
		s.list(func() {
			wrapped := s.punctuation('(')
			s.point()
			s.require(!wrapped || s.punctuation(')'))
		})
	default:
		s.points(shapeDepth[name])
	}
}

func (s *scanner) points(depth int) {
	if depth == 0 {
		s.point()
		return
	}
	s.list(func() { s.points(depth - 1) })
}

func (s *scanner) point() {
	for _, limit := range [...]float64{math.MaxFloat64, 90} { // longitudes wrap; latitudes do not
		v, err := strconv.ParseFloat(string(s.word()), 64)
		s.require(err == nil && math.Abs(v) <= limit)
	}
}
