import { messageOf } from "../../model/errors.ts";
import { isObject } from "../../model/json.ts";
import { isFunction, refuseCall, requireList } from "./arguments.ts";
import { type Branch, momentOf } from "./branch.ts";
import { type Session, unwatched } from "./session.ts";

/** These end the whole function's work, so a null would only hide them. */
const fatalCodes = new Set(["cancelled", "diverged", "budget_exceeded"]);

export function createFanOut(session: Session): Record<"parallel" | "pipeline", unknown> {
  const runBranch = async (
    member: string,
    parent: Branch,
    index: number,
    task: () => unknown,
  ): Promise<[unknown, Branch]> => {
    const branch: Branch = {
      position: `${parent.position}/${index}`,
      parent,
      phase: parent.phase,
      moment: momentOf(parent),
    };
    try {
      return [await session.branches.within(branch, task), branch];
    } catch (error) {
      const code = isObject(error) && typeof error.code === "string" ? error.code : null;
      if (code !== null && fatalCodes.has(code)) {
        join(parent, branch);
        throw error;
      }
      session.say(branch, {
        type: "warning",
        kind: "warning",
        message: `${member}[${index}] failed: ${messageOf(error)}`,
        data: { index, code },
        ...(branch.phase !== undefined && { phase: branch.phase }),
      });
      return [null, branch];
    }
  };

  const fanOut = async (member: string, parent: Branch, tasks: (() => unknown)[]): Promise<unknown[]> => {
    const ended = await Promise.all(tasks.map((task, index) => runBranch(member, parent, index, task)));
    for (const [, branch] of ended) join(parent, branch);
    return ended.map(([result]) => result);
  };

  return {
    parallel(thunks: unknown): Promise<unknown[]> {
      const parent = session.enter("parallel");
      const tasks = requireList("parallel", "functions", thunks);
      if (!tasks.every(isFunction)) refuseCall("parallel", "functions, not their results: write () => ctx.tool(…)");
      return unwatched(fanOut("parallel", parent, tasks));
    },
    pipeline(items: unknown, ...stages: unknown[]): Promise<unknown[]> {
      const parent = session.enter("pipeline");
      if (!stages.every(isFunction)) refuseCall("pipeline", "a function for each stage, as separate arguments");
      const tasks = requireList("pipeline", "items", items).map((item, index) => async () => {
        let previous = item;
        for (const stage of stages) previous = await stage(previous, item, index);
        return previous;
      });
      return unwatched(fanOut("pipeline", parent, tasks));
    },
  };
}

function join(parent: Branch, branch: Branch): void {
  if (branch.moment.order > parent.moment.order) parent.moment = branch.moment;
}
