package blob

import (
	"bytes"
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"
)

func randomBytes(n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{1}).Read(data)
	return data
}

func create(t *testing.T, path string, data []byte) Writer {
	t.Helper()
	w, err := Create(ctx, path)
	must(t, err)
	_, err = w.Write(data)
	must(t, err)
	return w
}

func TestWriteRenameRemove(t *testing.T) {
	everywhere(t, func(t *testing.T, root string, _ func(name, data string)) {
		for _, size := range []int{0, 100, 2*partSize + 1} {
			data, from, to := randomBytes(size), root+"/new/a b+c", root+"/new/final"
			w := create(t, from, data)
			if _, err := Stat(ctx, from); !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("before Close: %v", err)
			}
			must(t, w.Close())
			w.Abort()
			must(t, Rename(ctx, from, to))
			if got, err := ReadFile(ctx, to, int64(size)); err != nil || !bytes.Equal(got, data) {
				t.Errorf("read back %d of %d bytes: %v", len(got), size, err)
			}
			if err := Rename(ctx, from, to); !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("a second rename: %v", err)
			}
			create(t, root+"/new/aborted", data).Abort()
		}
		if _, err := ReadFile(ctx, root+"/new/final", 5); err == nil || !strings.Contains(err.Error(), "over the limit") {
			t.Errorf("ReadFile over its limit: %v", err)
		}
		must(t, create(t, root+"/new/folder/file", nil).Close())
		if left, err := ListPrefix(ctx, root+"/new/"); err != nil || len(left) != 1 || left[0].Path != root+"/new/final" {
			t.Errorf("left behind: %v, %v", left, err)
		}
		must(t, errors.Join(Remove(ctx, root+"/new/final"), Remove(ctx, root+"/new/final")))
		if left, err := ListPrefix(ctx, root+"/new/f"); err != nil || len(left) != 0 {
			t.Errorf("after Remove: %v, %v", left, err)
		}
	})
}

func readFirstByte(o Object) error {
	r, err := Open(ctx, o, o.Size)
	if err != nil {
		return err
	}
	defer r.Close()
	_, err = r.ReadAt(make([]byte, min(o.Size, 1)), 0)
	return err
}

func TestAChangedFileIsAnError(t *testing.T) {
	everywhere(t, func(t *testing.T, root string, put func(name, data string)) {
		path := root + "/file"
		for _, tc := range []struct{ before, after, how string }{
			{"same", "size", "replaced"}, {"", "grown", "grew from 0 to 5 bytes"}, {"shrunk", "", ""}, {"old", "deleted", "deleted"},
		} {
			put("file", tc.before)
			if IsLocal(path) { // so that the test does not depend on the clock's grain
				must(t, os.Chtimes(path, time.Time{}, time.Unix(1e9, 0)))
			}
			o, err := Stat(ctx, path)
			must(t, err)
			must(t, readFirstByte(o))
			if put("file", tc.after); tc.after == "deleted" {
				must(t, Remove(ctx, path))
			}
			if err := readFirstByte(o); !errors.Is(err, ErrChanged) || !strings.Contains(err.Error(), tc.how) {
				t.Errorf("%q to %q: got %v", tc.before, tc.after, err)
			}
		}
	})
}
