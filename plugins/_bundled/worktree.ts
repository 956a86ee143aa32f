import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import fs from "node:fs/promises";
import path from "node:path";
import { definePlugin, type ToolContext } from "regraft";
import { refusal } from "./_failure.ts";
import { create } from "./_worktree/create.ts";
import { openRepository, type Repository } from "./_worktree/git.ts";
import { branchOf, gitFor, readRecords } from "./_worktree/records.ts";
import { release, remove } from "./_worktree/remove.ts";
import { inTurn } from "./_worktree/turns.ts";

const actions = ["create", "release", "remove", "list"] as const;

interface WorktreeInput extends Readonly<Partial<Record<(typeof actions)[number], string | number | true>>> {
  readonly repo?: string;
  readonly branch?: string;
  readonly base?: string;
  readonly holder?: string;
}

/** In the project, where `file` can reach, and beside `.regraft/`, where it cannot. Git gives real paths. */
async function shelfOf({ workDir }: ToolContext): Promise<string> {
  const shelf = path.join(await fs.realpath(workDir), ".regraft-worktrees");
  return existsSync(shelf) ? fs.realpath(shelf) : shelf;
}

function nameOf(given: string | number | true, { idempotencyKey }: ToolContext): string {
  if (given === true) return createHash("sha256").update(idempotencyKey).digest("hex").slice(0, 12);
  const name = String(given);
  if (name.length <= 80 && /^\w[\w-]*(\.[\w-]+)*$/.test(name) && !name.endsWith(".lock")) return name;
  const rule = 'use up to 80 letters, digits, "_", "-" and ".", as in "fix-12"';
  throw refusal("invalid_input", `${JSON.stringify(name)} cannot be the name of a worktree; ${rule}`);
}

async function list(repository: Repository, shelf: string, ctx: ToolContext): Promise<object[]> {
  const entries = [];
  for (const worktree of await readRecords(repository)) {
    if (!worktree.whole || path.dirname(worktree.path) !== shelf) continue;
    const name = path.basename(worktree.path);
    // It may have been removed since its record was read.
    const branch = await inTurn(worktree.path, async () =>
      existsSync(worktree.record) ? branchOf(gitFor(ctx, worktree)) : undefined,
    );
    if (branch !== undefined) entries.push({ name, path: worktree.path, branch, holder: worktree.holder });
  }
  return entries.toSorted((a, b) => (a.name < b.name ? -1 : 1));
}

async function run(input: WorktreeInput, ctx: ToolContext): Promise<object> {
  const [action, another] = actions.filter((each) => input[each] !== undefined);
  if (!action || another) throw refusal("invalid_input", "give exactly one of create, release, remove and list");
  if (action !== "create" && (input.base ?? input.branch) !== undefined)
    throw refusal("invalid_input", `${action} takes no base or branch`);
  const name = nameOf(input[action] ?? true, ctx);
  const [repository, shelf] = await Promise.all([openRepository(ctx, input.repo), shelfOf(ctx)]);
  if (action === "list") return list(repository, shelf, ctx);
  const { base, branch = `regraft/${name}`, holder = ctx.runId } = input;
  const place = path.join(shelf, name);
  const outcome = await inTurn(place, () => {
    ctx.signal.throwIfAborted();
    return { create, release, remove }[action]({ repository, place, holder, branch, base }, ctx);
  });
  return { name, ...outcome };
}

const line = (description: string): object => ({ type: "string", pattern: "^[^\\x00-\\x1f]+$", description });
const name = { type: ["string", "integer"] };

export default definePlugin({
  name: "worktree",
  tools: {
    worktree: {
      description: "Creates, releases, removes or lists git worktrees: separate checkouts, each on its own branch.",
      input: {
        type: "object",
        additionalProperties: false,
        properties: {
          create: { anyOf: [name, { const: true }], description: "The worktree's name, or true to have one made up." },
          release: { ...name, description: "The worktree to stop holding. It stays, and others may use or remove it." },
          remove: { ...name, description: "The worktree to remove. Its changes are committed, and its branch stays." },
          list: { const: true, description: "Lists the worktrees." },
          repo: line("A folder in the repository. Default: the working folder."),
          branch: line("For create: the branch, which is made if need be. Default: regraft/<name>."),
          base: line("For create: the commit that a new branch starts from. Default: HEAD."),
          holder: {
            type: "string",
            pattern: "^\\S(.*\\S)?$",
            description: "Whom the worktree is held for. Default: this run.",
          },
        },
      },
      run,
    },
  },
});
