import type { Outcome } from "../../model/calls.ts";
import { formatDuration } from "../../model/duration.ts";
import { messageOf, refuseFile, type Problem, type RegraftError } from "../../model/errors.ts";
import { unpackBundle } from "../bundle/format.ts";
import { discard, materialise } from "../bundle/materialise.ts";
import { createCallTable, type Runner } from "../call-table.ts";
import type { Bundle, Manifest } from "../host.ts";
import type { RunnerSetting } from "../local-runner.ts";
import { createMask } from "../mask.ts";
import type { Command } from "../protocol.ts";
import { startChild, type Child } from "./child.ts";
import type { FromChild } from "./messages.ts";

/** One life of a child process that runs one version of a module. */
export interface PluginProcess extends Runner {
  /** Resolves once the process has been started, or could not be. */
  readonly spawned: Promise<void>;
  /** What the module holds, or why it did not load. */
  readonly loaded: Promise<Manifest | RegraftError>;
  /** Resolves once the process is gone. */
  readonly gone: Promise<void>;
  /** False once it is on its way out. */
  takesCalls(): boolean;
  /** When its last call ended; undefined while it has one. */
  idleSince(): number | undefined;
  /** Has it end as soon as it has no calls. */
  retire(): void;
}

type Verdict = (id: number) => Outcome;

const blameless = (message: string): Outcome => ({ kind: "lost", crashed: false, message });

/** `inspected` is given when the bundle is new, and so not in the store yet. */
export function startPluginProcess(code: string, setting: RunnerSetting, inspected?: Bundle): PluginProcess {
  const { clock, logger, patience, workDir } = setting;
  const mask = createMask();
  const loaded = deferred<Manifest | RegraftError>();
  const gone = deferred<void>();
  /** `draining` has a call that will not stop, and waits only for the others. */
  let phase: "open" | "draining" | "ending" = "open";
  /** Commands wait here until the module has loaded. */
  let backlog: Command[] | undefined = [];
  let child: Child | undefined;
  let module: string | undefined;
  let file = code;
  let retired = false;
  let responded = true;
  let idleSince: number | undefined;
  /** Set when the daemon ends the process, and knows what that means for each call. */
  let verdict: Verdict | undefined;
  /** Each phase has one deadline. */
  let deadline: NodeJS.Timeout | undefined;
  let stuck = "";

  const table = createCallTable({ locks: setting.locks, grace: patience.grace, send, secret, overdue, changed });

  function setDeadline(milliseconds: number, task: () => void): void {
    clearTimeout(deadline);
    // If the daemon itself was held up, the answer may be waiting in the pipe, which is read before an immediate.
    const timer = setTimeout(() => setImmediate(() => deadline === timer && task()), milliseconds);
    deadline = timer;
  }

  function clearDeadline(): void {
    clearTimeout(deadline);
    deadline = undefined;
  }

  function secret(name: string): string {
    const value = setting.secret(name);
    mask.add(value);
    return value;
  }

  function send(command: Command): void {
    if (command.type === "call") for (const value of command.request.secrets ?? []) mask.add(value);
    if (!backlog) return child?.send(command);
    if (command.type !== "abort") return void backlog.push(command);
    backlog = backlog.filter(({ id }) => id !== command.id);
    table.receive({ type: "stopped", id: command.id });
  }

  function changed(): void {
    if (phase === "draining" && !table.isWorking()) return killStuck();
    if (phase !== "open" || backlog) return;
    const isIdle = table.size() === 0;
    if (isIdle && retired) return stop(patience.teardown);
    if (isIdle === (idleSince !== undefined)) return;
    idleSince = isIdle ? clock.now() : undefined;
    child?.keepAlive(!isIdle);
  }

  function overdue(what: string): void {
    if (phase !== "open") return;
    phase = "draining";
    stuck = `${what} did not stop when it was aborted`;
    logger.warn({ plugin: file }, `${stuck}, so its process is replaced`);
    table.withhold();
    probe();
    changed();
  }

  function probe(): void {
    if (!responded) return killStuck();
    responded = false;
    child?.send({ type: "ping" });
    setDeadline(patience.grace, probe);
  }

  function killStuck(): void {
    if (table.size() === 0) stop(patience.teardown);
    else kill(() => blameless(`the process of ${file} was killed because ${stuck}`));
  }

  function stalled(culprit: number): void {
    const spin = `ran for over ${formatDuration(patience.turn)} without awaiting anything`;
    const message = `the function ${spin}; look for an endless loop, and move heavy work into a tool with cpu: true`;
    kill((id) =>
      id === culprit
        ? { kind: "failed", fault: { code: "stalled", message } }
        : blameless(`the process of ${file} was killed because another function ${spin}`),
    );
  }

  function kill(reason: Verdict): void {
    phase = "ending";
    verdict ??= reason;
    clearDeadline();
    child?.keepAlive(true);
    child?.kill();
  }

  function stop(milliseconds: number): void {
    const stopping: Verdict = () => blameless("Regraft is stopping");
    if (backlog) return kill(stopping);
    phase = "ending";
    verdict ??= stopping;
    child?.keepAlive(true);
    child?.send({ type: "stop" });
    setDeadline(milliseconds, () => kill(stopping));
  }

  function refusal(message: string, hint = ""): RegraftError {
    const problem: Problem = { file, line: 0, column: 0, message, hint, warning: false };
    return refuseFile("invalid_plugin", [problem]);
  }

  function refuse(error: RegraftError): void {
    loaded.resolve(error);
    kill(() => ({ kind: "failed", fault: { code: error.code, message: error.message } }));
  }

  function received(message: FromChild): void {
    if (message.type === "pong") responded = true;
    else if (message.type === "refused") refuse(refuseFile("invalid_plugin", message.problems));
    else if (message.type !== "loaded") table.receive(message);
    else if (phase === "open") {
      clearDeadline();
      for (const command of backlog ?? []) child?.send(command);
      backlog = undefined;
      loaded.resolve(message.manifest);
      changed();
    }
  }

  function ended(how: string): void {
    const message = `the process of ${file} ${how}`;
    if (!verdict) logger.warn({ plugin: file }, message);
    phase = "ending";
    child = undefined;
    clearDeadline();
    loaded.resolve(refusal(`its process ${how} while it was loading`));
    table.endAll(verdict ?? (() => ({ kind: "lost", crashed: true, message })));
    const discarded = module === undefined ? Promise.resolve() : discard(module);
    gone.resolve(discarded.catch((error: unknown) => logger.warn({ plugin: file }, messageOf(error))));
  }

  async function start(): Promise<void> {
    const bundle = inspected ?? (await setting.loadBundle(code));
    if (!bundle) throw new Error("this code is not in the store; an application must give its modules at every start");
    const content = unpackBundle(bundle);
    file = content.file;
    module = await materialise(content, setting.cacheDir, workDir);
    if (phase !== "open") return ended("was stopped");
    const printed = (stream: string, text: string): void => logger.info({ plugin: file, stream }, text);
    child = startChild({ groups: setting.groups, workDir, mask, received, printed, stalled, ended });
    const { limits, pluginConfig } = setting;
    const [compileSchemas, longestTurn] = [inspected !== undefined, patience.turn];
    child.send({
      type: "load",
      assignment: { code, module, file, compileSchemas, workDir, limits, pluginConfig, longestTurn },
    });
    setDeadline(patience.load, () =>
      refuse(
        refusal(`it did not load within ${formatDuration(patience.load)}`, "move slow work into setup() or run()"),
      ),
    );
  }

  const spawned = start().catch((error: unknown) => {
    refuse(refusal(`it could not be started: ${messageOf(error)}`));
    ended("could not start");
  });

  return {
    spawned,
    loaded: loaded.promise,
    gone: gone.promise,
    call: (request, listener) => table.call(request, listener),
    consult: (question, answered) => table.consult(question, answered),
    takesCalls: () => phase === "open",
    idleSince: () => idleSince,
    retire() {
      retired = true;
      changed();
    },
    close() {
      table.silence();
      if (phase !== "ending") stop(table.size() === 0 ? patience.teardown : patience.grace);
      return gone.promise;
    },
  };
}

function deferred<Value>(): { promise: Promise<Value>; resolve: (value: Value | Promise<Value>) => void } {
  let resolve!: (value: Value | Promise<Value>) => void;
  const promise = new Promise<Value>((settle) => (resolve = settle));
  return { promise, resolve };
}
