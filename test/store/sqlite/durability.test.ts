import path from "node:path";
import { expect, it } from "vitest";
import { openSqliteStore } from "../../../src/store/sqlite/index.ts";
import { next, start } from "../changes.ts";
import { type Program, runProgram, scratchFolder } from "../scratch.ts";

const scratchFile = (): string => path.join(scratchFolder(), "regraft.db");

function withStore(file: string, body: string): Program {
  const source = `
    import { openSqliteStore } from "./src/store/sqlite/index.ts";
    import { next, start } from "./test/store/changes.ts";
    const store = await openSqliteStore(${JSON.stringify(file)});
    ${body}`;
  return runProgram(source);
}

it("has every acknowledged commit, and no half of one, after kill -9", async () => {
  const file = scratchFile();
  for (const acknowledged of [1, 40, 300]) {
    const [a, b] = [`a${acknowledged}`, `b${acknowledged}`];
    const writer = withStore(
      file,
      `for (let seq = 0; seq < 5000; seq++) {
        const chunk = new Uint8Array(9000).fill(seq);
        await store.commit(["${a}", "${b}"].map((id) => (seq ? next(id, seq, { chunk }) : start(id, { chunk }))));
        console.log(String(seq + 1));
      }`,
    );
    let told = 0;
    for (let line; (line = await writer.line());) {
      told = Number(line);
      if (told === acknowledged) writer.child.kill("SIGKILL");
    }
    expect(await writer.ended).toBe("SIGKILL");

    const store = await openSqliteStore(file);
    const { seq } = (await store.run(a))!;
    expect(seq).toBeGreaterThanOrEqual(told);
    expect((await store.run(b))?.seq).toBe(seq);
    expect((await store.journal(b, told - 1))[0]?.chunk).toEqual(new Uint8Array(9000).fill(told - 1));
    await store.close();
  }
});

// A small value fails at COMMIT; one larger than the page cache fails in the middle of its statement.
it.skipIf(process.platform !== "linux").each([100_000, 20_000_000])(
  "is unavailable while %i bytes do not fit, and works again once they do",
  async (size) => {
    const file = scratchFile();
    const program = withStore(
      file,
      `import { execFileSync } from "node:child_process";
    const limit = (bytes) => execFileSync("prlimit", ["--pid", String(process.pid), "--fsize=" + bytes + ":"]);
    const change = start("large", { values: [{ hash: "h", bytes: new Uint8Array(${size}) }] });
    const attempt = () => store.commit([start("beside"), change]).then((refused) => refused.size, (error) => error.code);
    await store.commit([start("before")]);
    limit(200_000);
    const full = [await attempt(), await attempt(), (await store.listRuns({ limit: 9 })).map((run) => run.id)];
    limit("unlimited");
    console.log(JSON.stringify([...full, await attempt()]));`,
    );
    expect(JSON.parse((await program.line())!)).toEqual(["unavailable", "unavailable", ["before"], 0]);
    expect(await program.ended).toBe(0);
    const store = await openSqliteStore(file);
    expect(await store.value("h")).toHaveLength(size);
    await store.close();
  },
);

it("keeps a process alive for a pending call, and not for an idle store", async () => {
  const program = withStore(
    scratchFile(),
    `store.commit([start("a")]).then(() => store.listRuns({ limit: 1 })).then(([run]) => console.log(run.id));`,
  );
  expect([await program.line(), await program.ended]).toEqual(["a", 0]);
});

it("lets a process exit with its own code in the middle of a write", async () => {
  const program = withStore(
    scratchFile(),
    `const batch = (round) => Array.from({ length: 2000 }, (_, index) => start(round + "-" + index));
    const [first] = [1, 2, 3, 4, 5].map((round) => store.commit(batch(round)));
    await first;
    process.exit(7);`,
  );
  expect(await program.ended).toBe(7);
});

it("fences between two stores on one file", async () => {
  const file = scratchFile();
  const [one, other] = [await openSqliteStore(file), await openSqliteStore(file)];
  await one.commit([start("a")]);
  await other.claim("a");
  expect((await one.commit([next("a", 1)])).get(0)).toEqual({ reason: "fenced" });
  await Promise.all([one.close(), other.close()]);
});
