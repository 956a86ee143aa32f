"""Serves Python functions as Regraft tools. Copy this file into your project."""

import json
import os
import socket
import threading
import time
import traceback

import grpc
from regraft.v1 import worker_pb2 as pb
from regraft.v1 import worker_pb2_grpc


def persist(request):
    """Repeats a request for as long as the daemon is away."""
    while True:
        try:
            return request()
        except grpc.RpcError as error:
            if error.code() != grpc.StatusCode.UNAVAILABLE:
                raise
            time.sleep(0.5)


def serve(channel, auth, tools, capacity=4, on_ping=lambda: None):
    """Serves `tools`, pairs of a WorkerTool and a function of (input, call, cancelled), until it is refused."""
    stub = worker_pb2_grpc.WorkerServiceStub(channel)
    name = f"{socket.gethostname()}-{os.getpid()}"
    functions = {tool.name: function for tool, function in tools}
    calls = {}  # The unfinished calls by id, each with an event that is set if it is cancelled.

    def perform(call):
        result = pb.FinishCallRequest(worker=name, call_id=call.id)
        try:
            result.output_json = json.dumps(functions[call.tool](json.loads(call.input_json), call, calls[call.id]))
        except Exception as error:
            result.error.CopyFrom(pb.CallError(message=repr(error), stack=traceback.format_exc()))
        try:
            persist(lambda: stub.FinishCall(result, metadata=auth))
        finally:
            del calls[call.id]

    def take_calls():
        offered = [tool for tool, _ in tools]
        request = pb.TakeCallsRequest(worker=name, tools=offered, capacity=capacity, call_ids=list(calls))
        for message in stub.TakeCalls(request, metadata=auth):
            if message.HasField("call"):
                calls[message.call.id] = threading.Event()
                threading.Thread(target=perform, args=[message.call], daemon=True).start()
            elif message.HasField("ping"):
                stub.Heartbeat(pb.HeartbeatRequest(worker=name, call_ids=list(calls)), metadata=auth)
                on_ping()
            elif cancelled := calls.get(message.cancel.call_id):
                cancelled.set()

    persist(take_calls)
