package runners_test

import (
	"io"
	"math/rand/v2"
	"net"
	"net/url"
	"os"
	"sync/atomic"
	"testing"
)

// crashRecords of crashPadding bytes make a load of 24 MB: a few dozen appends.
const crashRecords, crashPadding = 1200, 20_000

func crashInput(t *testing.T) (path string, size int64) {
	file := numbered(0, crashRecords, crashPadding)
	return saved(t, t.TempDir(), "data", file), int64(len(file))
}

func TestKillLeavesAllRowsOrNone(t *testing.T) {
	input, size := crashInput(t)
	random := rand.New(rand.NewPCG(1, 1))
	// The first moment is the folder's creation, and the second is about when the commit is sent.
	moments := []int64{1, size - 3*crashPadding}
	for len(moments) < 6 || os.Getenv("RECBEAM_FULL") != "" && len(moments) < 100 {
		moments = append(moments, random.Int64N(size))
	}
	killed := 0
	for _, stored := range moments {
		dataDir := t.TempDir()
		place := tables{"--data_dir", dataDir}
		load := start(t, self(t, "recbeam", place.args("load", "--input", input)...))
		result, ended := background(t, load)
		awaitStored(dataDir, stored, ended)
		_ = load.Process.Kill()
		<-ended
		if ids := place.ids(t); len(ids) > 0 || result.status == 0 {
			wantIDs(t, ids, 0, crashRecords)
			continue
		}
		killed++
		if got := place.load(t, input); got.Rows != crashRecords {
			t.Errorf("after a kill, loaded %d rows", got.Rows)
		}
		if err := os.RemoveAll(dataDir); err != nil {
			t.Fatal(err)
		}
	}
	if killed == 0 {
		t.Error("no kill came before the commit")
	}
}

func TestLoadIsExactThroughAProxyThatSwallowsRepliesAndCuts(t *testing.T) {
	input, _ := crashInput(t)
	server := serve(t, t.TempDir())
	var cuts atomic.Int32
	lossy := startProxy(t, server.GRPC, func(client, server net.Conn) {
		replies := &mutable{Writer: client}
		go func() { _, _ = io.Copy(replies, server) }()
		if _, err := io.CopyN(server, client, 4<<20); err != nil {
			return
		}
		// These appends are stored, and the client never hears of it.
		replies.muted.Store(true)
		cuts.Add(1)
		copyUntilQuiet(server, client, 3<<20)
	})
	tables{"--bq_endpoint", server.REST, "--bq_storage_endpoint", lossy}.load(t, input)
	tables(server.flags()).holds(t, 0, crashRecords)
	if cuts.Load() < 3 {
		t.Errorf("only %d connections were cut", cuts.Load())
	}
}

func TestLoadAcrossARestartOfTheServer(t *testing.T) {
	input, _ := crashInput(t)
	dataDir := t.TempDir()
	server := serve(t, dataDir)
	gate, midway, resume := holdAfter(t, server.GRPC, 10<<20)
	load := start(t, self(t, "recbeam", tables{"--bq_endpoint", server.REST, "--bq_storage_endpoint", gate}.args("load", "--input", input)...))
	<-midway
	kill(server.cmd)
	server = serve(t, dataDir, "--port", portOf(t, server.REST), "--grpc_port", portOf(t, server.GRPC))
	resume()
	if result := load.wait(t); result.status == 0 {
		tables(server.flags()).holds(t, 0, crashRecords)
	} else {
		t.Logf("the load failed: %s", result.stderr)
		tables(server.flags()).holds(t, 0, 0)
	}
}

func TestCtrlCBeforeTheCommitStoresNothing(t *testing.T) {
	onLocalRunners(t, func(t *testing.T, runner string) {
		input, _ := crashInput(t)
		server := serve(t, t.TempDir())
		gate, midway, resume := holdAfter(t, server.GRPC, 10<<20)
		defer resume()
		load := start(t, self(t, "recbeam", tables{"--bq_endpoint", server.REST, "--bq_storage_endpoint", gate}.args("load", runner, "--input", input)...))
		<-midway
		if err := load.Process.Signal(os.Interrupt); err != nil {
			t.Fatal(err)
		}
		load.wait(t).refused(t, 1, "interrupted; nothing was committed")
		tables(server.flags()).holds(t, 0, 0)
	})
}

func portOf(t *testing.T, endpoint string) string {
	parsed, err := url.Parse(endpoint)
	if err != nil {
		t.Fatal(err)
	}
	return parsed.Port()
}
