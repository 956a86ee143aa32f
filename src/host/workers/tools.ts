import { LRUCache } from "lru-cache";
import { RegraftError } from "../../model/errors.ts";
import type { Json } from "../../model/json.ts";
import type { RemoteTool } from "../../model/workers.ts";
import type { ToolContext } from "../../sdk/plugin.ts";
import type { Runner } from "../call-table.ts";
import { type Member, readPlugin } from "../executor/plugin-shape.ts";
import { createLocalRunner, type RunnerSetting } from "../local-runner.ts";
import type { Ending, Job, Loss } from "./job.ts";

/** The version, and the name, of the plugin that holds every remote tool. */
export const remoteCode = "workers";

/** Remote tools as one plugin in this process, whose calls become jobs. */
export interface RemoteTools {
  readonly runner: Runner;
  /** Makes them callable, in place of any of those names. */
  admit(tools: readonly RemoteTool[]): void;
  /** Throws `invalid_plugin` with what is wrong in their names and schemas. */
  check(tools: readonly RemoteTool[]): void;
}

/** Without a bound, a call that kills whoever takes it would go round the workers for ever. */
const mostLosses = 5;

export function createRemoteTools(setting: RunnerSetting, submit: (job: Job) => void): RemoteTools {
  const members = new Map<string, Member>();
  /** By idempotency key. A plugin's call can only return or throw, so a loss goes past the executor. */
  const lost = new Map<string, Loss>();
  /** By idempotency key: the workers that wait to hear that their result is stored. */
  const finishing = new Map<string, (stored: Promise<boolean>) => void>();
  const losses = new LRUCache<string, number>({ max: 10_000 });

  function lose({ idempotencyKey, attempt }: ToolContext, loss: Loss): never {
    const key = `${idempotencyKey} ${attempt}`;
    const count = (losses.get(key) ?? 0) + Number(!loss.unsent);
    if (!loss.unsent) losses.set(key, count);
    if (count < mostLosses) lost.set(idempotencyKey, loss);
    throw new RegraftError("crashed", `workers lost it ${count} times, so it may be what kills them: ${loss.message}`);
  }

  function stored({ idempotencyKey, signal }: ToolContext): Promise<boolean> {
    return new Promise((resolve, reject) => {
      finishing.set(idempotencyKey, resolve);
      signal.addEventListener("abort", () => {
        finishing.delete(idempotencyKey);
        reject(new RegraftError("unavailable", "the call was cut off before its result was stored; send it again"));
      });
    });
  }

  async function run(tool: string, input: Json, ctx: ToolContext): Promise<Json> {
    const { idempotencyKey, runId, stepId, attempt } = ctx;
    const texts = { inputJson: JSON.stringify(input), configJson: JSON.stringify(ctx.config) };
    const call = { tool, idempotencyKey, runId, stepId, attempt, lessons: [...ctx.lessons], ...texts, ...ctx.trace };
    const ending = await new Promise<Ending>((resolve) => {
      const turn = new Promise<void>((taken) => {
        const end = (how: Ending): void => {
          taken();
          resolve(how);
        };
        const finish = (result: Ending): Promise<boolean> => {
          end(result);
          return stored(ctx);
        };
        submit({ call, ctx, taken, end, finish });
      });
      void ctx.queue(`a worker with room for "${tool}"`, turn);
    });
    if ("output" in ending) return ending.output;
    if ("error" in ending) throw ending.error;
    return lose(ctx, ending);
  }

  function read(tools: readonly RemoteTool[], compileSchemas: boolean): ReadonlyMap<string, Member> {
    const faults: string[] = [];
    const entries = tools.map(({ name, description, inputSchema: input, outputSchema: output }) => [
      name,
      { description, input, output, run: (given: Json, ctx: ToolContext) => run(name, given, ctx) },
    ]);
    const plugin = { name: remoteCode, tools: Object.fromEntries(entries) };
    const { tool } = readPlugin(plugin, compileSchemas, (fault) => faults.push(fault)).members;
    if (faults.length > 0) throw new RegraftError("invalid_plugin", faults.join("\n"));
    return tool;
  }

  const module = readPlugin({ name: remoteCode }, false, () => {});
  const local = createLocalRunner({ ...module, members: { ...module.members, tool: members } }, setting);
  return {
    runner: {
      ...local,
      call(request, listener) {
        const key = request.idempotencyKey;
        lost.delete(key);
        return local.call(request, {
          ...listener,
          ended(outcome) {
            const loss = lost.get(key);
            lost.delete(key);
            listener.ended(loss ?? outcome);
            finishing.get(key)?.(listener.stored());
            finishing.delete(key);
          },
        });
      },
    },
    admit: (tools) => read(tools, false).forEach((member, name) => members.set(name, member)),
    check: (tools) => void read(tools, true),
  };
}
