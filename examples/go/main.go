// Registers a workflow, serves its tool, and steers one run of it. With the argument `worker`, it only serves.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"os"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"

	pb "example.com/tour/regraftv1"
)

const workflow = `
id: go-tour
steps:
  - id: count
    tool: go.count_words
    input: { text: "{{.input.text}}" }
  - id: publish
    tool: echo
    depends_on: [count]
    input: "{{.count.words}} words"
    interrupt: { message: Publish the count? }
`

var countWordsTool = &pb.WorkerTool{
	Name:            "go.count_words",
	Description:     "Counts the words of a text",
	InputSchemaJson: `{"type": "object", "required": ["text"], "properties": {"text": {"type": "string"}}}`,
}

func countWords(_ context.Context, call *pb.Call) (any, error) {
	var input struct{ Text string }
	if err := json.Unmarshal([]byte(call.InputJson), &input); err != nil {
		return nil, err
	}
	return map[string]int{"words": len(strings.Fields(input.Text))}, nil
}

func start(ctx context.Context, conn *grpc.ClientConn) string {
	source := &pb.Source{Form: &pb.Source_Text{Text: workflow}}
	registered := must(pb.NewWorkflowServiceClient(conn).RegisterWorkflow(ctx, &pb.RegisterWorkflowRequest{Source: source}))
	fmt.Println("registered", registered.Workflow.Id)

	request := &pb.StartRunRequest{Workflow: registered.Workflow.Id, InputJson: `{"text": "graft a new branch"}`}
	return must(pb.NewRunServiceClient(conn).StartRun(ctx, request)).Run.Id
}

func addStep(ctx context.Context, conn *grpc.ClientConn, runID string) {
	step := must(structpb.NewStruct(map[string]any{
		"id": "sign", "tool": "echo", "depends_on": []any{"publish"}, "input": "{{.publish}}, counted in Go",
	}))
	operations := []*pb.Operation{{Kind: &pb.Operation_AddNode{AddNode: step}}}
	must(pb.NewGraphServiceClient(conn).MutateGraph(ctx, &pb.MutateGraphRequest{RunId: runID, Operations: operations}))
}

func approve(ctx context.Context, conn *grpc.ClientConn, interruptID string) {
	request := &pb.AnswerInterruptRequest{InterruptId: interruptID, Approved: proto.Bool(true)}
	must(pb.NewInterruptServiceClient(conn).AnswerInterrupt(ctx, request))
}

func follow(ctx context.Context, conn *grpc.ClientConn, runID string) {
	stream := must(pb.NewEventServiceClient(conn).StreamEvents(ctx, &pb.StreamEventsRequest{RunId: runID}))
	for {
		reply, err := stream.Recv()
		if err == io.EOF {
			break
		}
		event := must(reply, err).Event
		if event == nil {
			continue // A heartbeat.
		}
		fmt.Println(event.Seq, event.Type, event.StepId)
		if interrupt := event.GetInterruptRequested(); interrupt != nil {
			addStep(ctx, conn, runID)
			approve(ctx, conn, interrupt.Id)
		}
	}

	run := must(pb.NewRunServiceClient(conn).GetRun(ctx, &pb.GetRunRequest{RunId: runID})).Run
	if run.Status != pb.RunStatus_RUN_STATUS_COMPLETED {
		log.Fatalln("the run did not complete:", run.Error.GetMessage())
	}
	fmt.Println("output", string(must(json.Marshal(run.Output.AsInterface()))))
}

func dial() *grpc.ClientConn {
	address := os.Getenv("REGRAFT_SERVER")
	if address == "" {
		address = "127.0.0.1:7420"
	}
	// gRPC's own wait between connections grows to two minutes, which is longer than a worker's lease.
	retry := backoff.DefaultConfig
	retry.MaxDelay = 2 * time.Second
	return must(grpc.Dial(address, grpc.WithInsecure(),
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: retry, MinConnectTimeout: 20 * time.Second}),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: time.Minute})))
}

func main() {
	conn := dial()
	token := strings.TrimSpace(os.Getenv("REGRAFT_TOKEN"))
	ctx := metadata.AppendToOutgoingContext(context.Background(), "authorization", "Bearer "+token)
	worker := &Worker{Client: pb.NewWorkerServiceClient(conn), Tools: []*pb.WorkerTool{countWordsTool}, Capacity: 4, Run: countWords}
	if len(os.Args) > 1 && os.Args[1] == "worker" {
		log.Fatal(worker.Serve(ctx))
	}

	// A run cannot start until its tools have been offered once.
	connected := make(chan struct{})
	var once sync.Once
	worker.OnPing = func() { once.Do(func() { close(connected) }) }
	go func() { log.Fatal(worker.Serve(ctx)) }()
	select {
	case <-connected:
		follow(ctx, conn, start(ctx, conn))
	case <-time.After(10 * time.Second):
		log.Fatal("the worker could not connect; check REGRAFT_SERVER")
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
