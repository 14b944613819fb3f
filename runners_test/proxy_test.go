package runners_test

import (
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// startProxy forwards each connection to target through relay, which may interfere. It returns its own URL.
func startProxy(t *testing.T, target string, relay func(client, server net.Conn)) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer client.Close()
				if server, err := net.Dial("tcp", strings.TrimPrefix(target, "http://")); err == nil {
					defer server.Close()
					relay(client, server)
				}
			}()
		}
	}()
	return "http://" + listener.Addr().String()
}

// mutable drops what is written to it while muted.
type mutable struct {
	io.Writer
	muted atomic.Bool
}

func (m *mutable) Write(p []byte) (int, error) {
	if m.muted.Load() {
		return len(p), nil
	}
	return m.Writer.Write(p)
}

// copyUntilQuiet forwards up to limit bytes. A client that hears nothing soon stops sending, which ends it too.
func copyUntilQuiet(server, client net.Conn, limit int64) {
	_ = client.SetReadDeadline(time.Now().Add(200 * time.Millisecond))
	_, _ = io.CopyN(server, client, limit)
}

// holdAfter starts a proxy that stalls once clients have sent size bytes, until resume is called. That pins a
// load in mid-flight, however fast the machine is.
func holdAfter(t *testing.T, target string, size int64) (url string, held <-chan struct{}, resume func()) {
	reached, resumed := make(chan struct{}), make(chan struct{})
	announce := sync.OnceFunc(func() { close(reached) })
	var sent atomic.Int64
	url = startProxy(t, target, func(client, server net.Conn) {
		go func() { _, _ = io.Copy(client, server); _ = client.Close() }()
		for buffer := make([]byte, 64<<10); ; {
			n, err := client.Read(buffer)
			if err != nil {
				return
			}
			if sent.Add(int64(n)) > size {
				announce()
				<-resumed
			}
			if _, err := server.Write(buffer[:n]); err != nil {
				return
			}
		}
	})
	return url, reached, sync.OnceFunc(func() { close(resumed) })
}
