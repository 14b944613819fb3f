package runners_test

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/apache/beam/sdks/v2/go/container/tools"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/artifact"
	fnpb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/fnexecution_v1"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/util/grpcx"
	"google.golang.org/grpc"
)

// workerPool is an EXTERNAL environment. Like Beam's container, it fetches the binary that the job staged from
// the runner and starts it as a worker. Beam's own pool listens on every interface, and leaves files behind.
type workerPool struct {
	fnpb.UnimplementedBeamFnExternalWorkerPoolServer
	address, dir string

	mu      sync.Mutex
	workers map[string]*exec.Cmd // by the runner's id; running
	started int
}

func startWorkerPool(t *testing.T) *workerPool {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	pool := &workerPool{address: listener.Addr().String(), dir: t.TempDir(), workers: map[string]*exec.Cmd{}}
	server := grpc.NewServer(grpc.WaitForHandlers(true))
	fnpb.RegisterBeamFnExternalWorkerPoolServer(server, pool)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { server.Stop(); pool.killAll() })
	return pool
}

// flags send a job to the runner at endpoint, with this pool's workers.
func (p *workerPool) flags(runner, endpoint string) []string {
	return []string{"--runner", runner, "--endpoint", endpoint, "--environment_type=EXTERNAL", "--environment_config", p.address}
}

// externalPrism starts a standalone Prism and a pool, and returns the flags that use them.
func externalPrism(t *testing.T) ([]string, *workerPool) {
	t.Helper()
	pool := startWorkerPool(t)
	return pool.flags("prism", startDaemon(t, self(t, "prism"))), pool
}

func (p *workerPool) StartWorker(ctx context.Context, req *fnpb.StartWorkerRequest) (*fnpb.StartWorkerResponse, error) {
	cmd, err := p.fetchWorker(grpcx.WriteWorkerID(ctx, req.GetWorkerId()), req)
	p.mu.Lock()
	defer p.mu.Unlock()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return &fnpb.StartWorkerResponse{Error: err.Error()}, nil
	}
	p.workers[req.GetWorkerId()] = cmd
	p.started++
	return &fnpb.StartWorkerResponse{}, nil
}

func (p *workerPool) fetchWorker(ctx context.Context, req *fnpb.StartWorkerRequest) (*exec.Cmd, error) {
	info, err := tools.ProvisionInfo(ctx, req.GetProvisionEndpoint().GetUrl())
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(p.dir, "worker")
	if err != nil {
		return nil, err
	}
	staged, err := artifact.Materialize(ctx, req.GetArtifactEndpoint().GetUrl(), info.GetDependencies(), info.GetRetrievalToken(), dir)
	if err != nil {
		return nil, err
	}
	if len(staged) != 1 {
		return nil, fmt.Errorf("the job staged %d files, want just its binary", len(staged))
	}
	name, _ := artifact.MustExtractFilePayload(staged[0])
	options, err := tools.ProtoToJSON(info.GetPipelineOptions())
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(filepath.Join(dir, name), "--worker=true", "--id="+req.GetWorkerId(), "--options="+options,
		"--logging_endpoint="+req.GetLoggingEndpoint().GetUrl(), "--control_endpoint="+req.GetControlEndpoint().GetUrl())
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), roleVariable+"=recbeam")
	return cmd, os.Chmod(cmd.Path, 0o700)
}

func (p *workerPool) StopWorker(_ context.Context, req *fnpb.StopWorkerRequest) (*fnpb.StopWorkerResponse, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if cmd := p.workers[req.GetWorkerId()]; cmd != nil {
		kill(cmd)
		delete(p.workers, req.GetWorkerId())
	}
	return &fnpb.StopWorkerResponse{}, nil
}

// killAll kills the running workers, and returns how many there were.
func (p *workerPool) killAll() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	killed := len(p.workers)
	for _, cmd := range p.workers {
		kill(cmd)
	}
	clear(p.workers)
	return killed
}

func (p *workerPool) workersStarted() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.started
}
