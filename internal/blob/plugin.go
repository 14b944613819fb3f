package blob

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"regexp"
	"strings"
)

// A Plugin reaches the schemes that this package does not know. It can only read a file from its start.
type Plugin interface {
	Glob(ctx context.Context, pattern string) ([]string, error)
	Stat(ctx context.Context, path string) (Object, error)
	Open(ctx context.Context, path string) (io.ReadCloser, error)
	Create(ctx context.Context, path string) (io.WriteCloser, error)
	Rename(ctx context.Context, from, to string) error
	Remove(ctx context.Context, path string) error
}

var plugin Plugin

// SetPlugin installs p. Call it from an init function, so that every worker has it.
func SetPlugin(p Plugin) { plugin = p }

var errNoPlugin = errors.New("unknown scheme; use a local path, gs:// or s3://")

type pluginStore struct{}

func (pluginStore) stat(ctx context.Context, path string) (Object, error) {
	if plugin == nil {
		return Object{}, errNoPlugin
	}
	return plugin.Stat(ctx, path)
}

// match leaves the pattern's syntax to the plugin.
func (s pluginStore) match(ctx context.Context, pattern string, skip func(string)) ([]Object, error) {
	return s.glob(ctx, pattern, func(file string) bool {
		if name := path.Base(file); file != pattern && (isHidden(name) || isSidecar(name)) {
			skip(file)
			return false
		}
		return true
	})
}

var globSpecial = regexp.MustCompile(`[*?[\\]`)

func (s pluginStore) list(ctx context.Context, q query) ([]Object, error) {
	pattern := globSpecial.ReplaceAllString(q.folder+q.prefix, `\$0`) + "*"
	return s.glob(ctx, pattern, func(file string) bool { return q.want(strings.TrimPrefix(file, q.folder), false) })
}

func (s pluginStore) glob(ctx context.Context, pattern string, want func(file string) bool) ([]Object, error) {
	if plugin == nil {
		return nil, Named(pattern, errNoPlugin)
	}
	files, err := plugin.Glob(ctx, pattern)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, Named(pattern, err)
	}
	var found []Object
	for _, file := range files {
		if !want(file) {
			continue
		}
		o, err := s.stat(ctx, file)
		if err != nil {
			return nil, Named(file, err)
		}
		found = append(found, o)
	}
	return found, nil
}

func (s pluginStore) open(ctx context.Context, o Object, _ int64) (Reader, error) {
	r := &pluginReader{ctx: ctx, pinned: o}
	return r, r.checkVersion()
}

// A pluginReader reaches an offset by discarding what comes before it.
type pluginReader struct {
	ctx    context.Context
	pinned Object
	body   io.ReadCloser
	off    int64
}

func (r *pluginReader) checkVersion() error {
	return checkStored(r.ctx, pluginStore{}, r.pinned)
}

func (r *pluginReader) ReadAt(p []byte, off int64) (int, error) {
	if r.body == nil || off < r.off {
		_ = r.Close() // nothing was written
		body, err := plugin.Open(r.ctx, r.pinned.Path)
		if err != nil {
			return 0, err
		}
		r.body, r.off = body, 0
	}
	_, err := io.CopyN(io.Discard, r.body, off-r.off)
	n := 0
	if err == nil {
		n, err = io.ReadFull(r.body, p)
	}
	if r.off = off + int64(n); err != nil || r.off == r.pinned.Size {
		if err := r.checkVersion(); err != nil {
			return 0, err
		}
	}
	return n, err
}

func (r *pluginReader) Close() error {
	body := r.body
	if r.body = nil; body == nil {
		return nil
	}
	return body.Close()
}

func (pluginStore) create(ctx context.Context, path string) (Writer, error) {
	if plugin == nil {
		return nil, errNoPlugin
	}
	w, err := plugin.Create(ctx, path)
	if err != nil {
		return nil, err
	}
	return &pluginWriter{WriteCloser: w, ctx: ctx, path: path}, nil
}

// A pluginWriter's file may be visible before Close: the plugin offers nothing better.
type pluginWriter struct {
	io.WriteCloser
	ctx    context.Context
	path   string
	closed bool
}

func (w *pluginWriter) Close() error {
	if w.closed {
		return fmt.Errorf("%s: %w", w.path, fs.ErrClosed)
	}
	w.closed = true
	return Named(w.path, w.WriteCloser.Close())
}

func (w *pluginWriter) Abort() {
	if !w.closed {
		_ = w.Close()
		_ = plugin.Remove(context.WithoutCancel(w.ctx), w.path)
	}
}

func (pluginStore) rename(ctx context.Context, from, to string) error {
	if plugin == nil {
		return errNoPlugin
	}
	return plugin.Rename(ctx, from, to)
}

func (pluginStore) remove(ctx context.Context, path string) error {
	if plugin == nil {
		return errNoPlugin
	}
	return plugin.Remove(ctx, path)
}
