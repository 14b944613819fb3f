package blob

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

const globSyntax = `*?[{\`

// glob lists the files below folder whose remaining path matches pattern.
func (m *matcher) glob(ctx context.Context, s store, folder, pattern string) ([]Object, error) {
	if !doublestar.ValidatePattern(pattern) {
		return nil, nil
	}
	g := newGlob(pattern)
	q := query{folder: folder, prefix: pattern, deep: len(g.segments) > 1 || g.fixed == 0}
	if i := strings.IndexAny(pattern, globSyntax); i >= 0 {
		q.prefix = pattern[:i]
	}
	q.want = func(rel string, isFolder bool) bool {
		name := path.Base(rel)
		if isFolder {
			enter := g.leadsOn(rel)
			if enter && !g.hides(name) {
				return true
			}
			if enter || g.matches(rel) {
				m.skip(folder + rel + "/")
			}
			return false
		}
		if !g.matches(rel) {
			return false
		}
		if g.hides(name) || isSidecar(name) {
			m.skip(folder + rel)
			return false
		}
		return true
	}
	return s.list(ctx, q)
}

type glob struct {
	pattern  string
	segments []string
	fixed    int // how many leading segments each stand for exactly one name
}

func newGlob(pattern string) glob {
	g := glob{pattern: pattern, segments: strings.Split(pattern, "/")}
	for _, segment := range g.segments {
		// A segment is invalid on its own when braces span a slash.
		if strings.Contains(segment, "**") || !doublestar.ValidatePattern(segment) {
			break
		}
		g.fixed++
	}
	return g
}

func (g glob) matches(rel string) bool {
	return g.pattern == "**" || doublestar.MatchUnvalidated(g.pattern, rel)
}

// leadsOn reports whether a file below this folder could match, given that one below its parent could.
func (g glob) leadsOn(folder string) bool {
	depth := strings.Count(folder, "/")
	if depth >= g.fixed {
		return g.fixed < len(g.segments)
	}
	return depth+1 < len(g.segments) && doublestar.MatchUnvalidated(g.segments[depth], path.Base(folder))
}

// hides reports whether name is hidden, and the pattern does not spell out its dot or underscore.
func (g glob) hides(name string) bool {
	return isHidden(name) && !slices.ContainsFunc(g.segments, func(segment string) bool {
		return isHidden(segment) && doublestar.MatchUnvalidated(segment, name)
	})
}
