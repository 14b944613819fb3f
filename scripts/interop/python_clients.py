"""Google's Python clients write to `recbeam serve`, list the rows, and read them through the Read API.

usage: python_clients.py RECBEAM

Needs google-cloud-bigquery, google-cloud-bigquery-storage and pyarrow (scripts/requirements/python.txt).
"""

import contextlib
import datetime
import decimal
import json
import math
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from typing import Any

import grpc
from google.api_core import exceptions
from google.auth.credentials import AnonymousCredentials
from google.cloud import bigquery, bigquery_storage_v1
from google.cloud.bigquery_storage_v1 import types, writer
from google.cloud.bigquery_storage_v1.services.big_query_read.transports import BigQueryReadGrpcTransport
from google.cloud.bigquery_storage_v1.services.big_query_write.transports import BigQueryWriteGrpcTransport
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format

TABLE = "local.interop.everything"
TABLE_PATH = "projects/local/datasets/interop/tables/everything"
FILLER_ROWS = 3000

# A column's type, its field's proto type, a value to send, and the value that both ways of reading must give.
COLUMNS: dict[str, tuple[str, str, Any, Any]] = {
    "id": ("INT64", "INT64", -(2**63), -(2**63)),
    "ratio": ("FLOAT64", "DOUBLE", 0.1 + 0.2, 0.1 + 0.2),
    "floor": ("FLOAT64", "FLOAT", -math.inf, -math.inf),
    "flag": ("BOOL", "BOOL", True, True),
    "text": ("STRING", "STRING", 'é "图"\n', 'é "图"\n'),
    "data": ("BYTES", "BYTES", b"\0\xff", b"\0\xff"),
    "moment": ("TIMESTAMP", "INT64", 253402300799999999, datetime.datetime.max.replace(tzinfo=datetime.UTC)),
    "day": ("DATE", "INT32", -719162, datetime.date.min),
    "clock": ("TIME", "STRING", "01:02:03.000004", datetime.time(1, 2, 3, 4)),
    "local": ("DATETIME", "STRING", "1969-12-31 23:59:59", datetime.datetime(1969, 12, 31, 23, 59, 59)),
    "price": ("NUMERIC", "STRING", "-12.000000001", decimal.Decimal("-12.000000001")),
    "huge": ("BIGNUMERIC", "STRING", "1e37", decimal.Decimal("1e37")),
    "place": ("GEOGRAPHY", "STRING", "POINT(1 2)", "POINT(1 2)"),
}
NESTED = {"counts": [1, -2], "steps": [{"values": [0.5]}, {"values": []}]}


def expect(got: object, want: object, what: str) -> None:
    if got != want:
        sys.exit(f"{what}: got {got!r:.600}, want {want!r:.600}")


@contextlib.contextmanager
def serve(recbeam: str) -> Iterator[dict[str, str]]:
    with tempfile.TemporaryDirectory() as folder:
        command = [recbeam, "serve", "--json", "--port", "0", "--grpc_port", "0", "--data_dir", folder]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
            try:
                assert server.stdout is not None
                yield json.loads(server.stdout.readline())
            finally:
                server.terminate()


def table_schema() -> list[bigquery.SchemaField]:
    return [
        *(bigquery.SchemaField(name, column[0]) for name, column in COLUMNS.items()),
        bigquery.SchemaField("counts", "INT64", "REPEATED"),
        bigquery.SchemaField("steps", "RECORD", "REPEATED", fields=[bigquery.SchemaField("values", "FLOAT64", "REPEATED")]),
    ]


def row_type() -> tuple[descriptor_pb2.DescriptorProto, Any]:
    """Returns a descriptor for the table, and its message class."""
    scalars = " ".join(
        f'field {{name: "{name}" number: {number} label: LABEL_OPTIONAL type: TYPE_{column[1]}}}'
        for number, (name, column) in enumerate(COLUMNS.items(), 1)
    )
    file = text_format.Parse(
        f"""name: "row.proto" message_type {{name: "Row" {scalars}
            field {{name: "counts" number: 100 label: LABEL_REPEATED type: TYPE_SINT64}}
            field {{name: "steps" number: 101 label: LABEL_REPEATED type: TYPE_MESSAGE type_name: ".Row.Step"}}
            nested_type {{name: "Step" field {{name: "values" number: 1 label: LABEL_REPEATED type: TYPE_DOUBLE}}}}}}""",
        descriptor_pb2.FileDescriptorProto(),
    )
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return file.message_type[0], message_factory.GetMessageClass(pool.FindMessageTypeByName("Row"))


def write_rows(client: bigquery_storage_v1.BigQueryWriteClient, rest: bigquery.Client) -> list[dict[str, Any]]:
    """Commits rows through a PENDING stream, and returns them as they should read back."""
    descriptor, message = row_type()
    stream = client.create_write_stream(parent=TABLE_PATH, write_stream=types.WriteStream(type_=types.WriteStream.Type.PENDING))
    template = types.AppendRowsRequest(write_stream=stream.name, proto_rows={"writer_schema": {"proto_descriptor": descriptor}})
    connection = writer.AppendRowsStream(client, template)

    def append(offset: int, *rows: dict[str, Any]) -> None:
        serialized = [message(**row).SerializeToString() for row in rows]
        connection.send(types.AppendRowsRequest(offset=offset, proto_rows={"rows": {"serialized_rows": serialized}})).result(120)

    filler = [{"id": i, "text": f"{i:1000}"} for i in range(FILLER_ROWS)]
    append(0, {name: column[2] for name, column in COLUMNS.items()} | NESTED)
    for offset, row, error in [
        (0, {"id": 1}, exceptions.AlreadyExists),
        (5, {"id": 1}, exceptions.OutOfRange),
        (1, {"day": 10**7}, exceptions.InvalidArgument),
    ]:
        try:
            append(offset, row)
        except error:
            continue
        sys.exit(f"appending {row} at {offset} did not raise {error.__name__}")
    append(1, *filler)
    connection.close()

    expect(client.finalize_write_stream(name=stream.name).row_count, 1 + FILLER_ROWS, "rows finalized")
    expect(list(rest.list_rows(TABLE)), [], "rows before the commit")
    commit = client.batch_commit_write_streams({"parent": TABLE_PATH, "write_streams": [stream.name]})
    expect(list(commit.stream_errors), [], "errors of the commit")
    unset: dict[str, Any] = dict.fromkeys(COLUMNS) | {name: [] for name in NESTED}
    return [{name: column[3] for name, column in COLUMNS.items()} | NESTED, *(unset | row for row in filler)]


def check_reading(client: bigquery_storage_v1.BigQueryReadClient, want: list[dict[str, Any]]) -> None:
    def read(streams: int, columns: list[str], offset: int = 0) -> list[dict[str, Any]]:
        session = client.create_read_session(
            {
                "parent": "projects/local",
                "max_stream_count": streams,
                "preferred_min_stream_count": streams,
                "read_session": {"table": TABLE_PATH, "data_format": "ARROW", "read_options": {"selected_fields": columns}},
            }
        )
        expect(len(session.streams), streams, "streams")
        tables = [client.read_rows(stream.name, offset).to_arrow(session) for stream in session.streams]
        for table in tables:
            table.validate(full=True)
        return [row for table in tables for row in table.to_pylist()]

    expect(read(3, []), want, "rows of the Read API")
    expect(read(1, ["counts", "id"], 7), [{"id": row["id"], "counts": row["counts"]} for row in want[7:]], "rows from an offset")


def main() -> None:
    with serve(sys.argv[1]) as endpoints:
        credentials = AnonymousCredentials()
        rest = bigquery.Client("local", credentials, client_options={"api_endpoint": endpoints["bq_endpoint"]})
        address = endpoints["bq_storage_endpoint"].removeprefix("http://")
        channel = grpc.insecure_channel(address, [("grpc.max_receive_message_length", -1), ("grpc.enable_http_proxy", 0)])
        reader = bigquery_storage_v1.BigQueryReadClient(transport=BigQueryReadGrpcTransport(channel=channel))

        rest.create_dataset("interop")
        table = rest.create_table(bigquery.Table(TABLE, table_schema()))
        want = write_rows(bigquery_storage_v1.BigQueryWriteClient(transport=BigQueryWriteGrpcTransport(channel=channel)), rest)
        expect([dict(row) for row in rest.list_rows(TABLE)], want, "rows listed")
        print(f"ok: wrote and listed {len(want)} rows")

        check_reading(reader, want)
        expect(rest.list_rows(TABLE).to_arrow(bqstorage_client=reader).sort_by("id").to_pylist(), want, "rows of to_arrow")
        print("ok: read them through the Read API")

        table.schema = [*table.schema, bigquery.SchemaField("added", "STRING")]
        rest.update_table(table, ["schema"])
        expect([row["added"] for row in rest.list_rows(TABLE, max_results=1)], [None], "an added column")
        expect([row["n"] for row in rest.query(f"SELECT COUNT(*) AS n FROM `{TABLE}`").result()], [len(want)], "COUNT(*)")
        expect([row["id"] for row in rest.query_and_wait(f"SELECT id FROM `{TABLE}`")], [row["id"] for row in want], "a query")
        print("ok: added a column and ran queries")


if __name__ == "__main__":
    main()
