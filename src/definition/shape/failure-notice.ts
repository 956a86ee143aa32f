import type { FailureNotice } from "../../model/trigger.ts";
import { compileStep } from "../overlay.ts";
import type { Use } from "../site.ts";
import { dictionary, record } from "./collections.ts";
import { anything, filledText, timeout } from "./scalars.ts";
import type { Infer, Shape } from "./shape.ts";
import { limit, retryPolicy } from "./step.ts";

const callFields = { tool: filledText, input: anything, config: dictionary, timeout, retry_policy: retryPolicy, limit };

const fields = record(
  { ...callFields, workflow: filledText },
  {
    needs: [["tool", "workflow"]],
    exclusive: (["tool", "input", "config", "timeout", "retry_policy", "limit"] as const).map((key) => [
      "workflow",
      key,
    ]),
  },
);

type Spec = Infer<typeof fields>;

const id = "notify";

/** `on_run_failure` in `regraft.yaml`. */
export const failureNotice: Shape<Spec> = {
  schema: fields.schema,
  read(value, at) {
    const spec = fields.read(value, at);
    if (spec?.tool === undefined || spec.workflow !== undefined) return spec;
    const uses: Use[] = [];
    compileStep({ id, ...spec }, { path: [...at.path], report: at.report, uses });
    const hint = "the failure is the input: write {{.input.run_id}}, {{.input.workflow}} or {{.input.error.message}}";
    for (const { step, path } of uses) at.report({ path, message: `there is no "${step}" to read here`, hint });
    return spec;
  },
};

export function noticeOf(spec: Spec | undefined): FailureNotice | undefined {
  if (spec?.tool === undefined) return spec?.workflow;
  const patience = { max_attempts: 10, initial_delay: "2s", max_delay: "5m" };
  return { id: "on_run_failure", steps: [{ id, retry_policy: patience, ...spec }] };
}
