import type { Findings } from "./findings.ts";
import type { Render } from "./frame.ts";
import { member, missing } from "./member.ts";

/** `.root` and the keys below it, each with the text of the path that leads to it. */
export interface Path {
  readonly root: string;
  readonly keys: readonly { readonly key: string | number; readonly parent: string }[];
}

const segment = /\.([\p{L}\p{M}\p{N}_$@-]+)|\[\s*(?:(\d+)|"([^"\\]*)"|'([^'\\]*)')\s*\]/uy;

/** Undefined if the text is anything but a path. */
export function parsePath(text: string): Path | undefined {
  if (!text.startsWith(".")) return undefined;
  const keys: Path["keys"][number][] = [];
  for (let at = 0; at < text.length; at = segment.lastIndex) {
    segment.lastIndex = at;
    const match = segment.exec(text);
    if (match === null) return undefined;
    keys.push({ key: match[1] ?? match[3] ?? match[4] ?? Number(match[2]), parent: text.slice(0, at) });
  }
  return { root: String(keys[0]?.key), keys: keys.slice(1) };
}

function compileRoot({ root, keys }: Path, findings: Findings): Render {
  switch (root) {
    case "input":
    case "vars":
    case "item":
    case "index":
    case "run":
      return ({ bindings }) => bindings[root];
    case "secrets": {
      const name = String(keys[0]?.key ?? "");
      if (keys.length === 1) findings.secrets.push(name);
      else findings.fault("a path into secrets is one name and no more", "write it as {{.secrets.API_KEY}}");
      return ({ bindings }) => bindings.secret(name);
    }
    default:
      findings.steps.push({ map: "steps", id: root });
      return ({ bindings }) => bindings.lookup("steps", root);
  }
}

export function compilePath(path: Path, findings: Findings): Render {
  const root = compileRoot(path, findings);
  if (path.keys.length === 0 || path.root === "secrets") return root;
  return (frame) => {
    let value = root(frame);
    for (const { key, parent } of path.keys) {
      const next = member(value, key);
      if (next === undefined) throw missing(parent, value, key, false);
      value = next;
    }
    return value;
  };
}
