import { expect, test } from "vitest";
import { createManualClock } from "../../src/model/clock.ts";
import { serveFiles } from "../api/served.ts";

test("runs are listed between two times, which are in UTC unless they say otherwise", async () => {
  const clock = createManualClock(Date.parse("2020-01-31T12:00Z"));
  const { client, project } = await serveFiles({}, clock);
  for (const day of ["first", "second", "third"]) {
    await client.runs.startRun({ workflow: "echo", labels: { day }, wait: true });
    clock.advance(86_400_000);
  }
  project.env.TZ = "Pacific/Auckland";
  const days = async (...flags) => (await project.json("runs", "list", ...flags)).runs.map(({ labels }) => labels.day);
  expect(await days("--since", "2020-02-01", "--until", "1h")).toEqual(["third", "second"]);
  expect(await days("--since", "2020-01-31T12:00", "--until", "2020-02-02T13:00+01:00")).toEqual(["second", "first"]);
  expect(await project.cli(["runs", "list", "--until", "2020-02-30"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("--until takes"),
  });
});
