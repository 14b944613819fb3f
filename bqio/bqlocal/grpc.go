package bqlocal

import (
	"context"
	"net"
	"sync"
	"time"

	"cloud.google.com/go/bigquery/storage/apiv1/storagepb"
	"google.golang.org/grpc"
	"google.golang.org/grpc/encoding"
	protocodec "google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/peer"

	"example.com/recbeam.git/bqio/bqlocal/internal/store"
)

const (
	// maxMessage is well over the request limit, so that a request too large gets BigQuery's answer, not gRPC's.
	maxMessage = 128 << 20
	// A stream's window bounds what a fast writer can have queued here.
	streamWindow     = 4 << 20
	connectionWindow = 64 << 20
	socketBuffer     = 256 << 10
)

func (s *Server) newGRPCServer() *grpc.Server {
	server := grpc.NewServer(
		grpc.ForceServerCodecV2(codec{encoding.GetCodecV2(protocodec.Name)}),
		grpc.MaxRecvMsgSize(maxMessage),
		grpc.StaticStreamWindowSize(streamWindow), grpc.StaticConnWindowSize(connectionWindow),
		grpc.ReadBufferSize(socketBuffer), grpc.WriteBufferSize(socketBuffer),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: time.Second, PermitWithoutStream: true}),
		grpc.WaitForHandlers(true),
	)
	storagepb.RegisterBigQueryWriteServer(server, writeService{Server: s})
	storagepb.RegisterBigQueryReadServer(server, readService{Server: s})
	return server
}

func (s *Server) newCall(ctx context.Context, method string, table store.Name, streams ...string) *call {
	return &call{ctx: ctx, method: method, table: table, streams: streams, cut: func() { s.grpcListener.cut(ctx) }}
}

// unary serves a gRPC call that has one response.
func unary[T any](s *Server, c *call, handle func() (*T, error)) (response *T, err error) {
	err = s.serve(c, func() (err error) {
		response, err = handle()
		return err
	})
	if err != nil {
		return nil, asAPIError(err)
	}
	return response, nil
}

// trackingListener remembers its connections, so that a fault can cut one.
type trackingListener struct {
	net.Listener
	conns sync.Map // by remote address
}

type trackedConn struct {
	net.Conn
	listener *trackingListener
}

func (l *trackingListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	tracked := &trackedConn{conn, l}
	l.conns.Store(conn.RemoteAddr().String(), tracked)
	return tracked, nil
}

func (c *trackedConn) Close() error {
	c.listener.conns.CompareAndDelete(c.RemoteAddr().String(), c)
	return c.Conn.Close()
}

// cut closes the connection that a call came on.
func (l *trackingListener) cut(ctx context.Context) {
	if p, ok := peer.FromContext(ctx); ok {
		if conn, ok := l.conns.Load(p.Addr.String()); ok {
			_ = conn.(*trackedConn).Close() // it may be closed already
		}
	}
}
