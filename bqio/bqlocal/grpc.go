package bqlocal

import (
	"context"
	"errors"
	"net"
	"slices"
	"sync"
	"time"

	"cloud.google.com/go/bigquery/storage/apiv1/storagepb"
	"google.golang.org/grpc"
	"google.golang.org/grpc/encoding"
	protocodec "google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/peer"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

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
		grpc.ReadBufferSize(socketBuffer), grpc.WriteBufferSize(socketBuffer), grpc.SharedWriteBuffer(true),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: time.Second, PermitWithoutStream: true}),
		grpc.WaitForHandlers(true),
	)
	storagepb.RegisterBigQueryWriteServer(server, writeService{Server: s})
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

// appendRequest is an AppendRowsRequest whose rows are left where they arrived. Unmarshalling them would
// allocate and copy each one.
type appendRequest struct {
	storagepb.AppendRowsRequest
	rows   []byte // a ProtoRows message, within buffer
	buffer *[]byte
}

var requestBuffers = sync.Pool{New: func() any { return new([]byte) }}

func (r *appendRequest) size() int64 { return int64(len(*r.buffer)) }

func (r *appendRequest) release() { requestBuffers.Put(r.buffer) }

// codec is gRPC's protobuf codec, with its own way for an appendRequest.
type codec struct{ encoding.CodecV2 }

func (c codec) Unmarshal(data mem.BufferSlice, v any) error {
	r, ok := v.(*appendRequest)
	if !ok {
		return c.CodecV2.Unmarshal(data, v)
	}
	r.buffer = requestBuffers.Get().(*[]byte)
	*r.buffer = slices.Grow((*r.buffer)[:0], data.Len())[:data.Len()]
	data.CopyTo(*r.buffer)
	return r.unmarshal(*r.buffer)
}

func (r *appendRequest) unmarshal(message []byte) error {
	const protoRowsField, rowsField = 4, 2
	rest, protoData, err := extract(message, protoRowsField)
	if err != nil {
		return err
	}
	if protoData != nil {
		if protoData, r.rows, err = extract(protoData, rowsField); err != nil {
			return err
		}
		rest = protowire.AppendBytes(protowire.AppendTag(rest, protoRowsField, protowire.BytesType), protoData)
	}
	return proto.Unmarshal(rest, &r.AppendRowsRequest)
}

// extract returns a copy of a message without one message field, and that field's value, or nil.
func extract(message []byte, field protowire.Number) (rest, value []byte, err error) {
	for len(message) > 0 {
		number, wire, size := protowire.ConsumeField(message)
		if size < 0 {
			return nil, nil, errors.New("the request is not a valid protobuf message")
		}
		if number != field || wire != protowire.BytesType {
			rest = append(rest, message[:size]...)
		} else {
			_, _, tagSize := protowire.ConsumeTag(message)
			part, _ := protowire.ConsumeBytes(message[tagSize:])
			if value == nil {
				value = slices.Clip(part)
			} else { // a repeated occurrence is merged
				value = append(value, part...)
			}
		}
		message = message[size:]
	}
	return rest, value, nil
}
