// Drives the built command from outside, in a temporary project. Build first: `node build.mjs`.
import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { onTestFinished } from "vitest";

export const repository = path.resolve(import.meta.dirname, "../..");
export const bin = path.join(repository, "dist/cli/main.js");

export interface Result {
  /** Null when a signal ended the process. */
  readonly code: number | null;
  readonly signal: string | null;
  readonly stdout: string;
  readonly stderr: string;
  /** Both streams, in the order of arrival. */
  readonly text: string;
}

export interface Running {
  readonly child: ChildProcessWithoutNullStreams;
  readonly ended: Promise<Result>;
  /** Both streams so far. */
  text(): string;
  /** Resolves once the output matches, and rejects with the output if the process ends first. */
  prints(pattern: RegExp): Promise<RegExpExecArray>;
  kill(signal?: NodeJS.Signals): Promise<Result>;
}

export interface Daemon extends Running {
  /** `host:port`. */
  readonly grpc: string;
  readonly http: string;
  /** The admin token. */
  readonly token: string;
  /** Calls the HTTP port with the admin token. */
  request(route: string, init?: Omit<RequestInit, "headers"> & { headers?: Record<string, string> }): Promise<Response>;
}

export interface Options {
  readonly env?: NodeJS.ProcessEnv;
  readonly stdin?: string | Uint8Array;
}

/** Text, bytes, or a value to write as JSON. */
export type Content = string | Uint8Array | object;

export interface Project {
  readonly dir: string;
  /** The environment of every later command. */
  readonly env: NodeJS.ProcessEnv;
  /** Gives the file's absolute path. */
  write(name: string, content: Content): string;
  read(name: string): string;
  /** Starts any program in the project, with stdin left open. It is killed when the test ends. */
  spawn(program: string, args: readonly string[], env?: NodeJS.ProcessEnv): Running;
  /** Starts `regraft`, with stdin left open. */
  start(args: readonly string[], env?: NodeJS.ProcessEnv): Running;
  /** Runs `regraft` to its end. */
  cli(args: readonly string[], options?: Options): Promise<Result>;
  /** Runs `regraft … --json`, and parses what it prints whatever the exit status. */
  json<T = Record<string, any>>(...args: string[]): Promise<T>;
  /** Starts a daemon on free loopback ports, and resolves once it accepts work. */
  serve(...args: string[]): Promise<Daemon>;
  /** Resolves with a run's first event of that type, past or future, as protobuf JSON. It needs a daemon. */
  event(runId: string, type: string): Promise<Record<string, any>>;
}

function observe(child: ChildProcessWithoutNullStreams): Running {
  const seen = { stdout: "", stderr: "", text: "" };
  const changes = new EventEmitter();
  let closed = false;
  for (const name of ["stdout", "stderr"] as const) {
    child[name].setEncoding("utf8").on("data", (chunk: string) => {
      seen[name] += chunk;
      seen.text += chunk;
      changes.emit("change");
    });
  }
  // A command may end without reading its input.
  child.stdin.on("error", () => {});
  const ended = once(child, "close").then(([code, signal]): Result => {
    closed = true;
    changes.emit("change");
    return { code, signal, ...seen };
  });
  return {
    child,
    ended,
    text: () => seen.text,
    async prints(pattern) {
      for (;;) {
        const match = pattern.exec(seen.text);
        if (match) return match;
        if (closed) throw new Error(`the process ended without printing ${pattern}:\n${seen.text}`);
        await once(changes, "change");
      }
    },
    kill(signal = "SIGKILL") {
      child.kill(signal);
      return ended;
    },
  };
}

/** Makes a project that lasts until the current test ends. */
export function createProject(files: Readonly<Record<string, Content>> = {}): Project {
  const dir = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "regraft-")));
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith("REGRAFT_"));
  const processes: Running[] = [];
  onTestFinished(async () => {
    await Promise.all(processes.map((running) => running.kill()));
    fs.rmSync(dir, { recursive: true, force: true, maxRetries: 5 });
  });

  const project: Project = {
    dir,
    env: Object.fromEntries(inherited),
    write(name, content) {
      const file = path.join(dir, name);
      fs.mkdirSync(path.dirname(file), { recursive: true });
      const isRaw = typeof content === "string" || content instanceof Uint8Array;
      fs.writeFileSync(file, isRaw ? content : JSON.stringify(content, null, 1));
      return file;
    },
    read: (name) => fs.readFileSync(path.join(dir, name), "utf8"),
    spawn(program, args, env) {
      const running = observe(spawn(program, args, { cwd: dir, env: { ...project.env, ...env } }));
      processes.push(running);
      return running;
    },
    start: (args, env) => project.spawn(process.execPath, [bin, ...args], env),
    cli(args, { env, stdin = "" } = {}) {
      const running = project.start(args, env);
      running.child.stdin.end(stdin);
      return running.ended;
    },
    async json(...args) {
      const { code, stdout, text } = await project.cli([...args, "--json"]);
      try {
        return JSON.parse(stdout);
      } catch (cause) {
        throw new Error(`regraft ${args.join(" ")} exited with ${code} and no JSON:\n${text}`, { cause });
      }
    },
    async serve(...args) {
      const running = project.start(["serve", "--grpc", "127.0.0.1:0", "--http", "127.0.0.1:0", ...args]);
      const [line] = await running.prints(/^.*"msg":"ready".*\n/m);
      const { grpc, http } = JSON.parse(line);
      const token = project.read(".regraft/admin.token").trim();
      const headers = { "content-type": "application/json", authorization: `Bearer ${token}` };
      const request: Daemon["request"] = (route, init) =>
        fetch(`http://${http}${route}`, { ...init, headers: { ...headers, ...init?.headers } });
      return { ...running, grpc, http, token, request };
    },
    async event(runId, type) {
      const watching = project.start(["runs", "events", runId, "--follow", "--type", type, "--json"]);
      const [line] = await watching.prints(/^\{.*\n/m);
      await watching.kill();
      return JSON.parse(line);
    },
  };
  for (const [name, content] of Object.entries(files)) project.write(name, content);
  return project;
}
