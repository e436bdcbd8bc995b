#!/usr/bin/env python3
"""Has py-spy sample a process, and exports that with gRPC's and OpenTelemetry's own libraries."""

import re
import subprocess
import sys
from pathlib import Path

import grpc
from opentelemetry.proto.collector.profiles.v1development import (
    profiles_service_pb2,
    profiles_service_pb2_grpc,
)

files, pid, collector, lines_off = sys.argv[1:]
subprocess.run([f"{files}/py-spy", "record", "-p", pid, "-d", "2", "-f", "raw", "-o", "/tmp/raw"], check=True)

request = profiles_service_pb2.ExportProfilesServiceRequest()
tables = request.dictionary


def string(text):
    tables.string_table.append(text)
    return len(tables.string_table) - 1


def location(frame):
    name, file, line = re.fullmatch(r"(.*) \((.*):(\d+)\)", frame).groups()
    tables.function_table.add(name_strindex=string(name), filename_strindex=string(file))
    function = len(tables.function_table) - 1
    tables.location_table.add().lines.add(function_index=function, line=int(line) + int(lines_off))
    return len(tables.location_table) - 1


string("")
process = request.resource_profiles.add()
process.resource.attributes.add(key="process.pid").value.int_value = int(pid)
profile = process.scope_profiles.add().profiles.add()
for row in Path("/tmp/raw").read_text(encoding="utf-8").splitlines():
    stack, count = row.rsplit(" ", 1)
    tables.stack_table.add(location_indices=[location(frame) for frame in reversed(stack.split(";"))])
    profile.samples.add(stack_index=len(tables.stack_table) - 1, values=[int(count)])

with grpc.insecure_channel(collector, compression=grpc.Compression.Gzip) as channel:
    profiles_service_pb2_grpc.ProfilesServiceStub(channel).Export(request, timeout=20)
