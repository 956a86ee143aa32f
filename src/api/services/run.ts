import { timestampMs } from "@bufbuild/protobuf/wkt";
import type { ListRunsRequest, RunService } from "../../gen/regraft/v1/run_pb.ts";
import type { Fault } from "../../model/calls.ts";
import type { RegraftError } from "../../model/errors.ts";
import type { Logger } from "../../model/logger.ts";
import type { RunFilter } from "../../model/views.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import type { Handlers } from "../endpoint.ts";
import { invalid, offsetToken, readBudget, readOffset, readPageSize, readValue, required } from "../fields.ts";
import { runStatuses, wordOf } from "../present/enums.ts";
import { showFailure } from "../present/parts.ts";
import { createRoom, fill } from "../present/room.ts";
import { showOutcome, showRun, showStep, showStepDetail, showSummary } from "../present/run.ts";
import { toRefusal } from "../refusal.ts";
import { readStart } from "./start.ts";

const mostStarts = 1000;
const chunkBytes = 512 * 1024;

const idOf = (request: { runId: string }): string => required(request.runId, "run_id");
const faultOf = ({ code, message }: RegraftError): Fault => ({ code, message });

function readFilter(request: ListRunsRequest, limit: number): RunFilter {
  const statuses = request.statuses.map((number) => {
    const status = wordOf(runStatuses, number);
    if (!status) throw invalid(`statuses has ${number}, which is no status that a run can have`);
    return status;
  });
  if (!/^(wf_[\da-f-]{36})?$/.test(request.pageToken)) throw invalid("page_token is not one that this call gave");
  return {
    workflow: request.workflow || undefined,
    statuses: statuses.length > 0 ? statuses : undefined,
    labels: request.labels,
    createdAfter: request.createdAfter && timestampMs(request.createdAfter),
    createdBefore: request.createdBefore && timestampMs(request.createdBefore),
    after: request.pageToken || undefined,
    limit,
  };
}

export function runHandlers({ engine, limits }: Runtime, logger: Logger): Handlers<typeof RunService> {
  return {
    async startRun(request, { actor, onAbort, trace }) {
      const run = await engine.start(readStart(request, actor, limits, trace()), actor, onAbort);
      return { $typeName: "regraft.v1.StartRunResponse", run: showRun(run) };
    },

    async startRuns({ runs }, { actor, onAbort, trace }) {
      if (runs.length > mostStarts)
        throw invalid(`a batch has at most ${mostStarts} runs, and this has ${runs.length}`);
      const caller = trace();
      const outcomes = await Promise.allSettled(
        runs.map(async (request) => engine.start(readStart(request, actor, limits, caller), actor, onAbort)),
      );
      const room = createRoom();
      const results = outcomes.map((outcome) =>
        outcome.status === "fulfilled"
          ? { run: showOutcome(room, { ...outcome.value, labels: {} }) }
          : { error: showFailure(room, "", faultOf(toRefusal(outcome.reason, logger, "StartRuns"))) },
      );
      return { results };
    },

    getRun: async (request) => ({ run: showRun(await engine.get(idOf(request))) }),

    async waitRun(request, { onAbort }) {
      return { run: showRun(await engine.wait(idOf(request), { orAttention: request.orAttention, signal: onAbort })) };
    },

    async listRuns(request) {
      const size = readPageSize(request.pageSize, 50);
      const found = await engine.list(readFilter(request, size + 1));
      const room = createRoom();
      const runs = fill(room, found.slice(0, size), (run) => showSummary(room, run));
      return { runs, nextPageToken: runs.length < found.length ? runs.at(-1)?.id : "" };
    },

    async listSteps(request) {
      const offset = readOffset(request.pageToken);
      const limit = readPageSize(request.pageSize, 1000);
      const page = await engine.steps(idOf(request), { path: request.path, offset, limit });
      const room = createRoom();
      const steps = fill(room, page.steps, (step) => showStep(room, request.runId, step));
      return { steps, nextPageToken: offsetToken(offset + steps.length, page.total) };
    },

    async getStep(request) {
      return showStepDetail(request.runId, await engine.step(idOf(request), required(request.path, "path")));
    },

    async *readValue({ ref }) {
      const bytes = await engine.readValue(ref?.runId ?? "", required(ref?.hash ?? "", "ref.hash"));
      for (let start = 0; start < bytes.length; start += chunkBytes) {
        yield { chunk: bytes.subarray(start, start + chunkBytes) };
      }
    },

    cancelRun: async (request, { actor }) => ({
      run: showRun(await engine.cancel(idOf(request), request.reason, actor)),
    }),

    pauseRun: async (request, { actor }) => ({ run: showRun(await engine.pause(idOf(request), actor)) }),

    async resumeRun(request, { actor }) {
      const options = { latest: request.latest, budget: readBudget(request.budget) };
      return { run: showRun(await engine.resume(idOf(request), options, actor)) };
    },

    async forkRun(request, { actor }) {
      const options = { fromStep: required(request.fromStep, "from_step"), latest: request.latest };
      return { run: showRun(await engine.fork(idOf(request), options, actor)) };
    },

    async signalRun(request) {
      await engine.signal(idOf(request), required(request.name, "name"), readValue(request.data, "data") ?? null);
      return {};
    },

    async deleteRun(request) {
      await engine.delete(idOf(request));
      return {};
    },
  };
}
