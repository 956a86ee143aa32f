import type { Observer } from "../../runtime/runtime.ts";
import type { Instruments } from "./instruments.ts";

const mostNames = 200;
const longestName = 128;

/** A label of users' own names. Past a number of them, the rest share one value. */
function boundedLabel(): (name: string) => string {
  const known = new Set<string>();
  return (name) => {
    if (known.size < mostNames && name.length <= longestName) known.add(name);
    return known.has(name) ? name : "(other)";
  };
}

const commitBuckets = [0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5];
const attemptBuckets = [0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 30, 60, 300, 1800];
const runBuckets = [0.025, 0.1, 0.5, 1, 5, 15, 60, 300, 900, 3600, 21_600, 86_400];

/** Counts what runs do, as it reaches the disk. */
export function measureRuns(make: Instruments): Observer {
  const started = make.counter("regraft_runs_started_total", "Runs that were started or forked.", "workflow");
  const ended = make.counter("regraft_runs_ended_total", "Ends of runs.", "workflow", "status");
  const runTime = make.histogram(
    "regraft_run_duration_seconds",
    "From the start or resume of a run to its end.",
    runBuckets,
    "workflow",
  );
  const attempts = make.counter("regraft_attempts_total", "Attempts that have ended.", "tool", "outcome");
  const attemptTime = make.histogram(
    "regraft_attempt_duration_seconds",
    "From the start of an attempt to its end.",
    attemptBuckets,
    "tool",
  );
  const lost = make.counter("regraft_attempts_cut_off_total", "Attempts cut off by a crash or a stop, to run again.");
  const tokens = make.counter("regraft_tokens_total", "Tokens charged to runs.", "workflow");
  const dollars = make.counter("regraft_cost_usd_total", "US dollars charged to runs.", "workflow");
  const commitTime = make.histogram("regraft_commit_duration_seconds", "Commits to the store.", commitBuckets);
  const failedCommits = make.counter("regraft_commit_failures_total", "Commits that the store could not write.");
  const workflowLabel = boundedLabel();
  const toolLabel = boundedLabel();
  const seen = new Set<string>();

  /** A series that begins at 1 shows no increase, so a workflow's first failure would raise no alert. */
  function labelOf(id: string): string {
    const workflow = workflowLabel(id);
    if (!seen.has(workflow))
      for (const status of ["completed", "failed", "cancelled"]) ended.inc({ workflow, status }, 0);
    seen.add(workflow);
    return workflow;
  }

  return {
    event({ origin }, { payload }) {
      if (payload.case === "workflowStarted") started.inc({ workflow: labelOf(origin.workflow) });
      else if (payload.case === "stepLost") lost.inc();
      else if (payload.case === "budgetCharged") {
        const workflow = labelOf(origin.workflow);
        tokens.inc({ workflow }, payload.value.amount?.tokens ?? 0);
        dollars.inc({ workflow }, payload.value.amount?.usd ?? 0);
      }
    },
    ended(run, stretch, { at, outcome }) {
      const seconds = Math.max(0, at - stretch.startedAt) / 1000;
      const node = run.nodes[stretch.node - 1];
      if (!node) {
        const workflow = labelOf(run.origin.workflow);
        ended.inc({ workflow, status: outcome });
        runTime.observe({ workflow }, seconds);
      } else if (node.hosted) {
        const { kind, name } = node.step.target;
        const tool = kind === "script" || kind === "func" || kind === "step" ? `(${kind})` : toolLabel(name);
        attempts.inc({ tool, outcome });
        attemptTime.observe({ tool }, seconds);
      }
    },
    wrote: (milliseconds, succeeded) => (succeeded ? commitTime.observe(milliseconds / 1000) : failedCommits.inc()),
  };
}
