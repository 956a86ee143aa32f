import type { Event } from "../../gen/regraft/v1/event_pb.ts";
import type { Store } from "../../store/store.ts";
import { starter } from "./fire.ts";

/** What `on_run_failure` is told, in the names that its templates read. */
interface Failure {
  /** The same for each event that tells of this failure. */
  readonly key: string;
  readonly run_id: string;
  readonly workflow: string;
  readonly labels: Readonly<Record<string, string>>;
  readonly started_by: string;
  readonly error: { readonly code: string; readonly message: string; readonly step: string };
}

/** A refused cron firing counts, since it has no run to fail and no caller to hear of it. */
export const isFailure = ({ payload }: Event): boolean =>
  payload.case === "workflowFailed" || (payload.case === "triggerSkipped" && payload.value.reason === "refused");

/** For an event that `isFailure`. Nothing if its run has been deleted. */
export async function failureOf(store: Store, { runId, seq, payload }: Event): Promise<Failure | undefined> {
  if (payload.case === "triggerSkipped") {
    const { workflow, cron, first, code, message } = payload.value;
    const key = `${workflow}/${cron}/${first?.seconds}`;
    return {
      key,
      run_id: "",
      workflow,
      labels: {},
      started_by: starter("cron").name,
      error: { code, message, step: "" },
    };
  }
  const run = await store.run(runId);
  if (payload.case !== "workflowFailed" || !run) return undefined;
  const { code = "", message = "", stepId: step = "" } = payload.value.error ?? {};
  const { workflow, labels, startedBy } = run;
  return {
    key: `${runId}/${seq}`,
    run_id: runId,
    workflow,
    labels,
    started_by: startedBy,
    error: { code, message, step },
  };
}
