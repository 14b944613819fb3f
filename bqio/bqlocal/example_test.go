package bqlocal_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"cloud.google.com/go/bigquery"
	"cloud.google.com/go/bigquery/storage/managedwriter"
	"google.golang.org/api/option"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"example.com/recbeam.git/bqio/bqlocal"
)

// Google's clients write a row whose acknowledgement is lost. The row is stored all the same.
func Example() {
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	ctx := context.Background()
	srv, err := bqlocal.Start()
	check(err)
	defer srv.Close()

	client, err := bigquery.NewClient(ctx, "local", option.WithEndpoint(srv.Endpoint()), option.WithoutAuthentication())
	check(err)
	defer client.Close()
	check(client.Dataset("demo").Create(ctx, nil))
	check(client.Dataset("demo").Table("words").Create(ctx, &bigquery.TableMetadata{
		Schema: bigquery.Schema{{Name: "value", Type: bigquery.StringFieldType}},
	}))

	writer, err := managedwriter.NewClient(ctx, "local",
		option.WithEndpoint(strings.TrimPrefix(srv.StorageEndpoint(), "http://")), option.WithoutAuthentication(),
		option.WithGRPCDialOption(grpc.WithTransportCredentials(insecure.NewCredentials())))
	check(err)
	defer writer.Close()
	message := wrapperspb.String("hello")
	stream, err := writer.NewManagedStream(ctx,
		managedwriter.WithDestinationTable("projects/local/datasets/demo/tables/words"),
		managedwriter.WithSchemaDescriptor(protodesc.ToDescriptorProto(message.ProtoReflect().Descriptor())))
	check(err)

	lostAck := srv.Inject(bqlocal.Fault{Action: bqlocal.FailAfter, Method: "AppendRows", Times: 1})
	row, err := proto.Marshal(message)
	check(err)
	result, err := stream.AppendRows(ctx, [][]byte{row})
	check(err)
	_, err = result.GetResult(ctx)
	fmt.Println("failed:", err != nil, "fired:", lostAck.Fired())

	rows, err := srv.Rows("demo.words")
	check(err)
	fmt.Println(rows)
	// Output:
	// failed: true fired: 1
	// [map[value:hello]]
}
