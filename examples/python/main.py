"""Registers a workflow, serves its tool, and steers one run of it. With the argument `worker`, it only serves."""

import json
import os
import sys
import threading

import grpc
from google.protobuf.json_format import MessageToDict, ParseDict
from regraft.v1 import common_pb2, event_pb2, graph_pb2, interrupt_pb2, run_pb2, worker_pb2, workflow_pb2
from regraft.v1 import event_pb2_grpc, graph_pb2_grpc, interrupt_pb2_grpc, run_pb2_grpc, workflow_pb2_grpc

from worker import serve

WORKFLOW = """
id: python-tour
steps:
  - id: count
    tool: python.count_words
    input: { text: "{{.input.text}}" }
  - id: publish
    tool: echo
    depends_on: [count]
    input: "{{.count.words}} words"
    interrupt: { message: Publish the count? }
"""

COUNT_WORDS = worker_pb2.WorkerTool(
    name="python.count_words",
    description="Counts the words of a text",
    input_schema_json=json.dumps({"type": "object", "required": ["text"], "properties": {"text": {"type": "string"}}}),
)


def count_words(value, call, cancelled):
    return {"words": len(value["text"].split())}


def start(channel, auth):
    source = common_pb2.Source(text=WORKFLOW)
    workflows = workflow_pb2_grpc.WorkflowServiceStub(channel)
    workflow = workflows.RegisterWorkflow(workflow_pb2.RegisterWorkflowRequest(source=source), metadata=auth).workflow
    print("registered", workflow.id)

    request = run_pb2.StartRunRequest(workflow=workflow.id, input_json=json.dumps({"text": "graft a new branch"}))
    return run_pb2_grpc.RunServiceStub(channel).StartRun(request, metadata=auth).run.id


def add_step(channel, auth, run_id):
    step = {"id": "sign", "tool": "echo", "depends_on": ["publish"], "input": "{{.publish}}, counted in Python"}
    request = ParseDict({"run_id": run_id, "operations": [{"add_node": step}]}, graph_pb2.MutateGraphRequest())
    graph_pb2_grpc.GraphServiceStub(channel).MutateGraph(request, metadata=auth)


def approve(channel, auth, interrupt_id):
    request = interrupt_pb2.AnswerInterruptRequest(interrupt_id=interrupt_id, approved=True)
    interrupt_pb2_grpc.InterruptServiceStub(channel).AnswerInterrupt(request, metadata=auth)


def follow(channel, auth, run_id):
    events = event_pb2_grpc.EventServiceStub(channel)
    for reply in events.StreamEvents(event_pb2.StreamEventsRequest(run_id=run_id), metadata=auth):
        if not reply.HasField("event"):
            continue  # A heartbeat.
        event = reply.event
        print(event.seq, event.type, event.step_id)
        if event.HasField("interrupt_requested"):
            add_step(channel, auth, run_id)
            approve(channel, auth, event.interrupt_requested.id)

    run = run_pb2_grpc.RunServiceStub(channel).GetRun(run_pb2.GetRunRequest(run_id=run_id), metadata=auth).run
    if run.status != common_pb2.RUN_STATUS_COMPLETED:
        sys.exit(f"the run did not complete: {run.error.message}")
    print("output", json.dumps(MessageToDict(run.output)))


def main():
    auth = [("authorization", "Bearer " + os.environ["REGRAFT_TOKEN"].strip())]
    # gRPC's own wait between connections grows to two minutes, which is longer than a worker's lease.
    options = [("grpc.max_reconnect_backoff_ms", 2000), ("grpc.keepalive_time_ms", 60_000)]
    channel = grpc.insecure_channel(os.environ.get("REGRAFT_SERVER", "127.0.0.1:7420"), options)
    tools = [(COUNT_WORDS, count_words)]
    if sys.argv[1:] == ["worker"]:
        return serve(channel, auth, tools)

    # A run cannot start until its tools have been offered once.
    connected = threading.Event()
    threading.Thread(target=serve, args=[channel, auth, tools], kwargs={"on_ping": connected.set}, daemon=True).start()
    if not connected.wait(10):
        sys.exit("the worker could not connect; check REGRAFT_SERVER and REGRAFT_TOKEN")
    follow(channel, auth, start(channel, auth))


if __name__ == "__main__":
    main()
