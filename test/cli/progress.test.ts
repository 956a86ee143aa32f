import { create, fromJson, type MessageInitShape } from "@bufbuild/protobuf";
import { ValueSchema } from "@bufbuild/protobuf/wkt";
import { expect, test } from "vitest";
import { createProgress } from "../../src/cli/follow/progress.ts";
import { EventSchema } from "../../src/gen/regraft/v1/event_pb.ts";

type Payload = MessageInitShape<typeof EventSchema>["payload"];
const event = (stepId: string, payload: Payload) => create(EventSchema, { stepId, payload });
const started = (path: string) => event(path, { case: "stepStarted", value: { attempt: 1 } });
const completed = (path: string) => event(path, { case: "stepCompleted", value: {} });
const range = (length: number) => Array.from({ length }, (_, index) => index);

test("items are counted on their container's line, and the frame stays small", () => {
  const progress = createProgress();
  progress.add(event("each", { case: "scopeOpened", value: {} }));
  for (const index of range(10_000)) progress.add(started(`each[${index}]`));
  const left = range(4000).flatMap((index) => progress.add(completed(`each[${index}]`)) ?? []);
  const frame = progress.frame(0).map(({ text }) => text);
  expect(left).toEqual([]);
  expect(frame).toHaveLength(12);
  expect(frame[0]).toMatch(/each .*4000 done/);
  expect(frame.slice(-2)).toEqual(["  and 5991 more", "4000 completed · 0ms"]);
});

test("only the first steps of a huge graph leave a line behind", () => {
  const progress = createProgress();
  expect(range(1000).flatMap((index) => progress.add(completed(`s${index}`)) ?? [])).toHaveLength(40);
});

test("a streamed text shows as its latest words", () => {
  const progress = createProgress();
  const data = { value: fromJson(ValueSchema, { stream: true }) };
  progress.add(started("ask"));
  for (const message of ["x".repeat(100), "Hel", "lo\n\nthere"])
    progress.add(event("ask", { case: "stepProgress", value: { message, data } }));
  expect(progress.frame(0)[0].text).toMatch(/ask {2}0ms {2}x{29}Hello there$/);
});
