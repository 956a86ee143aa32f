import { expect, test } from "vitest";
import { problemsOf, workflowOf } from "./reading.ts";

const file = (trigger) => `steps: [{ id: a, tool: echo }]\ntriggers:\n  - ${trigger}\n`;
const hook = "webhook: { path: gh, verify: github, secret: HOOK }";

test("triggers have safe defaults", () => {
  expect(workflowOf(file(`cron: "@daily"\n  - ${hook}`)).triggers).toMatchObject([
    { kind: "cron", timezone: "UTC", missed: "latest", overlap: "skip" },
    { kind: "webhook", path: "gh", header: "x-hub-signature-256" },
  ]);
  expect(workflowOf("steps: [{ id: a, tool: echo }]\ntriggers:\n").triggers).toEqual([]);
});

test.each([
  ['cron: "61 * * * *"', /3:11 {2}cron "61 \* \* \* \*" is not a schedule: .*minute/],
  ['cron: "0 0 30 2 *"', /3:11 .*never comes/],
  ['cron: "2030-01-01T00:00:00"', /3:11 .*not a schedule/],
  ['cron: "@daily"\n    timezone: Europe/Berln', /4:15 .*not a time zone\n.*"Europe\/Berlin"/],
  ['cron: "@daily"\n    timezone: berlin', /4:15 .*\n.*"Europe\/Berlin"/],
  ['cron: "@daily"\n    overlap: que', /4:14 .*\n.*"queue"/],
  ['cron: "@daily"\n    idempotency_key: "{{ trigger.cron }}"', /4:22 .*only a webhook/],
  [`cron: "@daily"\n    ${hook}`, /4:5 .*cannot go together/],
  ["when: 'true'", /3:5 .*needs one of cron, webhook/],
  ["webhook: { path: gh, secret: HOOK }", /3:5 .*needs verify/],
  ["webhook: { path: /hooks/gh, verify: token, secret: HOOK }", /3:22 .*\n.*only what follows/],
  ['webhook: { path: gh, verify: token, secret: "{{.secrets.A}}" }', /name of a secret/],
  [`${hook}\n    overlap: skip`, /4:14 .*only a cron trigger/],
  [`${hook}\n    when:`, /when is empty/],
  [`${hook}\n    when: body.action == "x"`, /4:11 .*unknown name "body"/],
  [`${hook}\n    input: "{{.trigger.body}}"`, /4:12 .*\n.*\{\{ trigger.body.id \}\}/],
  [`${hook}\n    input: "{{.input.title}}"`, /4:12 .*only a run has/],
  [`${hook}\n    input: "{{.secrets.KEY}}"`, /4:12 .*would be stored/],
  [`${hook}\n    idempotency_key: trigger.body.id`, /4:22 .*constant/],
])("%s is refused with its place", (trigger, message) => {
  expect(problemsOf(file(trigger))).toEqual([expect.stringMatching(message)]);
});

test("a step that writes trigger as a path is shown the right spelling", () => {
  const steps = [{ id: "a", tool: "echo", input: "{{.trigger.body}}" }];
  expect(problemsOf({ steps })).toEqual([expect.stringContaining("{{ trigger }}")]);
});
