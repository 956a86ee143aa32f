package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "example.com/tour/regraftv1"
)

// A Worker serves Go functions as Regraft tools. Copy this file into your project.
type Worker struct {
	Client   pb.WorkerServiceClient
	Tools    []*pb.WorkerTool
	Capacity uint32
	// Run does one call, and gives what encoding/json can write. Its context ends if the call is cancelled.
	Run func(ctx context.Context, call *pb.Call) (any, error)
	// OnPing, if set, is called at each sign that the daemon has the worker.
	OnPing func()

	name  string
	calls sync.Map // The unfinished calls by id, each with its context.CancelFunc.
}

// Serve takes calls until ctx ends or the daemon refuses the worker.
func (w *Worker) Serve(ctx context.Context) error {
	host, _ := os.Hostname()
	w.name = fmt.Sprintf("%s-%d", host, os.Getpid())
	return persist(func() error { return w.takeCalls(ctx) })
}

func (w *Worker) takeCalls(ctx context.Context) error {
	request := &pb.TakeCallsRequest{Worker: w.name, Tools: w.Tools, Capacity: w.Capacity, CallIds: w.callIDs()}
	streamCtx, closeStream := context.WithCancel(ctx)
	defer closeStream()
	stream, err := w.Client.TakeCalls(streamCtx, request)
	for err == nil {
		var message *pb.TakeCallsResponse
		message, err = stream.Recv()
		switch kind := message.GetKind().(type) {
		case *pb.TakeCallsResponse_Call:
			callCtx, cancel := context.WithCancel(ctx)
			w.calls.Store(kind.Call.Id, cancel)
			go func() { defer cancel(); w.perform(ctx, callCtx, kind.Call) }()
		case *pb.TakeCallsResponse_Cancel_:
			if cancel, ok := w.calls.Load(kind.Cancel.CallId); ok {
				cancel.(context.CancelFunc)()
			}
		case *pb.TakeCallsResponse_Ping_:
			_, err = w.Client.Heartbeat(ctx, &pb.HeartbeatRequest{Worker: w.name, CallIds: w.callIDs()})
			if w.OnPing != nil {
				w.OnPing()
			}
		}
	}
	return err
}

func (w *Worker) perform(ctx, callCtx context.Context, call *pb.Call) {
	defer w.calls.Delete(call.Id)
	var text []byte
	output, err := w.Run(callCtx, call)
	if err == nil {
		text, err = json.Marshal(output)
	}
	result := &pb.FinishCallRequest{Worker: w.name, CallId: call.Id, OutputJson: string(text)}
	if err != nil {
		result.Error = &pb.CallError{Message: err.Error()}
	}
	if err := persist(func() error { _, err := w.Client.FinishCall(ctx, result); return err }); err != nil {
		log.Printf("the result of step %s was not delivered: %v", call.StepId, err)
	}
}

func (w *Worker) callIDs() (ids []string) {
	w.calls.Range(func(id, _ any) bool { ids = append(ids, id.(string)); return true })
	return ids
}

// persist repeats a request for as long as the daemon is away.
func persist(request func() error) error {
	for {
		if err := request(); status.Code(err) != codes.Unavailable {
			return err
		}
		time.Sleep(500 * time.Millisecond)
	}
}
