package tfrecord

import (
	"context"
	"errors"
	"io"
	"strconv"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/filesystem"

	"example.com/recbeam.git/internal/blob"
)

func init() {
	blob.SetPlugin(beamFiles{})
}

// beamFiles reaches the schemes that the program has registered with Beam's filesystem package.
type beamFiles struct{}

// withFilesystem calls use with path's file system, and closes that afterwards.
func withFilesystem(ctx context.Context, path string, use func(filesystem.Interface) error) error {
	fs, err := filesystem.New(ctx, path)
	if err != nil {
		return err
	}
	defer fs.Close()
	return use(fs)
}

func (beamFiles) Glob(ctx context.Context, pattern string) (paths []string, err error) {
	err = withFilesystem(ctx, pattern, func(fs filesystem.Interface) (err error) {
		paths, err = fs.List(ctx, pattern)
		return err
	})
	return paths, err
}

func (beamFiles) Stat(ctx context.Context, path string) (blob.Object, error) {
	o := blob.Object{Path: path}
	err := withFilesystem(ctx, path, func(fs filesystem.Interface) (err error) {
		if o.Size, err = fs.Size(ctx, path); err != nil {
			return err
		}
		if clock, ok := fs.(filesystem.LastModifiedGetter); ok {
			modified, err := clock.LastModified(ctx, path)
			o.Version = strconv.FormatInt(modified.UnixNano(), 36)
			return err
		}
		return nil
	})
	return o, err
}

func (beamFiles) Open(ctx context.Context, path string) (io.ReadCloser, error) {
	fs, err := filesystem.New(ctx, path)
	if err != nil {
		return nil, err
	}
	r, err := fs.OpenRead(ctx, path)
	if err != nil {
		return nil, errors.Join(err, fs.Close())
	}
	return struct {
		io.Reader
		io.Closer
	}{r, closeBoth{r, fs}}, nil
}

func (beamFiles) Create(ctx context.Context, path string) (io.WriteCloser, error) {
	fs, err := filesystem.New(ctx, path)
	if err != nil {
		return nil, err
	}
	w, err := fs.OpenWrite(ctx, path)
	if err != nil {
		return nil, errors.Join(err, fs.Close())
	}
	return struct {
		io.Writer
		io.Closer
	}{w, closeBoth{w, fs}}, nil
}

func (beamFiles) Rename(ctx context.Context, from, to string) error {
	return withFilesystem(ctx, from, func(fs filesystem.Interface) error { return filesystem.Rename(ctx, fs, from, to) })
}

func (beamFiles) Remove(ctx context.Context, path string) error {
	return withFilesystem(ctx, path, func(fs filesystem.Interface) error {
		if remover, ok := fs.(filesystem.Remover); ok {
			return remover.Remove(ctx, path)
		}
		return errors.New("its file system cannot remove files")
	})
}

type closeBoth struct{ file, fs io.Closer }

func (c closeBoth) Close() error { return errors.Join(c.file.Close(), c.fs.Close()) }
