import { isUtf8 } from "node:buffer";
import { asText, definePlugin, type Json, type ToolContext } from "regraft";
import { codeOf, failure, refusal } from "./_failure.ts";
import { append, list, read, write } from "./_file-access.ts";
import { confine, protectCode } from "./_file-root.ts";

const actions = ["read", "write", "append", "list"] as const;
type Action = (typeof actions)[number];

interface FileInput extends Readonly<Partial<Record<Action, string>>> {
  readonly content?: Json;
  readonly encoding?: "utf8" | "base64";
}

/** The system errors that no retry mends, each with its code and its cause. */
const lasting: Readonly<Record<string, readonly [code: string, cause: string]>> = {
  ENOENT: ["file_not_found", "it does not exist"],
  ENOTDIR: ["file_not_found", "its path has a file where a folder should be"],
  EISDIR: ["not_a_file", "it is a folder"],
  ENXIO: ["not_a_file", "it is a pipe, a socket or a device"],
  EACCES: ["file_error", "the daemon's user has no permission"],
  EPERM: ["file_error", "the daemon's user has no permission"],
  EROFS: ["file_error", "the file system is read-only"],
  ELOOP: ["file_error", "its links form a loop"],
  ENAMETOOLONG: ["file_error", "its name is too long"],
};

function bytesOf({ content = null, encoding = "utf8" }: FileInput): Buffer {
  const text = asText(content);
  // Node's decoder skips what it does not understand.
  if (encoding === "base64" && /[^\w+/=\s-]/.test(text)) throw refusal("invalid_input", "content is not base64");
  return Buffer.from(text, encoding);
}

async function perform(action: Action, name: string, input: FileInput, ctx: ToolContext): Promise<unknown> {
  const place = { name, file: await confine(name, ctx) };
  if (ctx.underAgent && (action === "write" || action === "append")) await protectCode(place, ctx);
  if (action === "list") return list(place, ctx);
  if (action === "read") {
    const bytes = await read(place, ctx);
    if (input.encoding === "base64") return bytes.toString("base64");
    if (!isUtf8(bytes)) throw refusal("not_text", `"${name}" is not UTF-8 text; convert it, or add encoding: base64`);
    return new TextDecoder().decode(bytes);
  }
  const bytes = bytesOf(input);
  await (action === "write" ? write : append)(place, bytes, ctx);
  return { path: name, bytes: bytes.length };
}

async function run(input: FileInput, ctx: ToolContext): Promise<unknown> {
  const [action, another] = actions.filter((each) => input[each] !== undefined);
  if (!action || another) throw refusal("invalid_input", "give exactly one of read, write, append and list");
  const writes = action === "write" || action === "append";
  if (writes !== (input.content !== undefined)) {
    throw refusal("invalid_input", `${action} ${writes ? "needs" : "takes no"} content`);
  }
  const name = input[action] ?? "";
  if (name.includes("\0")) throw refusal("invalid_input", "a path cannot hold a NUL character");
  try {
    return await perform(action, name, input, ctx);
  } catch (error) {
    if (!(error instanceof Error && "syscall" in error)) throw error;
    const known = lasting[codeOf(error)];
    const [code, cause] = known ?? ["file_error", error.message];
    throw failure(code, `cannot ${action} "${name}": ${cause}`, { permanent: known !== undefined });
  }
}

const pathTo = (description: string): object => ({ type: "string", minLength: 1, description });

export default definePlugin({
  name: "file",
  tools: {
    file: {
      description: "Reads, writes or appends to a file, or lists a folder. Paths are relative to its root folder.",
      input: {
        type: "object",
        additionalProperties: false,
        properties: {
          read: pathTo("The file whose text to return."),
          write: pathTo("The file to create or replace with content."),
          append: pathTo("The file to add content to."),
          list: pathTo('The folder whose entries to return; "." is the root.'),
          content: { description: "For write and append. A value other than text is written as JSON." },
          encoding: { enum: ["utf8", "base64"], description: "Of content, or of what is read. Default: utf8." },
        },
      },
      run,
    },
  },
});
