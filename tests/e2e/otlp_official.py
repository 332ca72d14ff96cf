"""Requests as the official OTLP .proto files read them."""

import ast
import functools
import re
from pathlib import Path

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from backends import find_backend

REQUESTS = {"/v1/metrics": "metrics", "/v1/traces": "trace", "/v1/logs": "logs"}


def read_descriptor(name):
    """Debian ships each .proto file as C++, in which protoc has put the whole compiled file."""
    code = Path(find_backend("otlp-proto"), name).with_suffix(".pb.cc").read_text()
    table = re.search(r'descriptor_table_protodef_\w+\[\][^"]*((?:\s*"(?:[^"\\]|\\.)*")+)', code)
    literals = [line.strip().replace("\\?", "?") for line in table[1].splitlines()]
    compiled = b"".join(ast.literal_eval(f"b{literal}") for literal in literals)
    return descriptor_pb2.FileDescriptorProto.FromString(compiled)


def add_file(pool, name):
    file = read_descriptor(name)
    for dependency in file.dependency:
        add_file(pool, dependency)
    pool.Add(file)


@functools.cache
def request_class(path):
    signal = REQUESTS[path]
    pool = descriptor_pool.DescriptorPool()
    add_file(pool, f"opentelemetry/proto/collector/{signal}/v1/{signal}_service.proto")
    descriptor = pool.FindMessageTypeByName(
        f"opentelemetry.proto.collector.{signal}.v1.Export{signal.title()}ServiceRequest")
    if hasattr(message_factory, "GetMessageClass"):
        return message_factory.GetMessageClass(descriptor)
    return message_factory.MessageFactory(pool).GetPrototype(descriptor)


def decode(path, body):
    """Asserts that no field, at any depth, is unknown or of another wire type."""
    message = request_class(path).FromString(body)
    whole = message.SerializeToString()
    message.DiscardUnknownFields()
    assert message.SerializeToString() == whole, f"a request to {path} has an unknown field"
    return message


def fields_in(message):
    """Yields Message.field for each field that is set, at any depth."""
    for field, value in message.ListFields():
        yield f"{message.DESCRIPTOR.name}.{field.name}"
        if field.message_type:
            for child in [value] if hasattr(value, "ListFields") else value:
                yield from fields_in(child)


def values(attributes):
    return {pair.key: getattr(pair.value, pair.value.WhichOneof("value")) for pair in attributes}


class Received:
    """What a loopback Receiver has taken, oldest first."""

    def __init__(self, receiver):
        self.requests = {
            path: [decode(path, request.body) for request in receiver.taken(path)]
            for path in REQUESTS
        }
        metrics = [group for request in self.requests["/v1/metrics"]
                   for group in request.resource_metrics]
        spans = [group for request in self.requests["/v1/traces"]
                 for group in request.resource_spans]
        logs = [group for request in self.requests["/v1/logs"] for group in request.resource_logs]
        self.resources = [values(group.resource.attributes) for group in metrics + spans + logs]
        self.metrics = [row for group in metrics for row in group.scope_metrics[0].metrics]
        self.spans = [row for group in spans for row in group.scope_spans[0].spans]
        self.logs = [row for group in logs for row in group.scope_logs[0].log_records]

    def data(self, name):
        """The metric's sum, gauge or histogram in each export."""
        return [getattr(row, row.WhichOneof("data")) for row in self.metrics if row.name == name]

    def points(self, name):
        return [point for data in self.data(name) for point in data.data_points]
