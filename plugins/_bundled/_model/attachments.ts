import { isUtf8 } from "node:buffer";
import path from "node:path";
import type { LanguageModelV3FilePart, LanguageModelV3TextPart } from "@ai-sdk/provider";
import type { ToolContext } from "regraft";
import { codeOf, refusal } from "../_failure.ts";
import { read } from "../_file-access.ts";
import { confine } from "../_file-root.ts";

export type Part = LanguageModelV3TextPart | LanguageModelV3FilePart;

interface Loaded {
  readonly bytes: Buffer;
  readonly filename?: string;
  readonly declared?: string;
}

/** How the formats that all providers take begin. People misname files, and providers check the bytes. */
const signatures = [
  ["image/png", /^\x89PNG/],
  ["image/jpeg", /^\xff\xd8\xff/],
  ["image/gif", /^GIF8[79]a/],
  ["image/webp", /^RIFF.{4}WEBP/s],
  ["application/pdf", /^%PDF-/],
] as const;

const textual = /^text\/|[/+](json|xml|yaml)$/;

async function fromDataUrl(url: string): Promise<Loaded> {
  const response = await fetch(url).catch(() => {
    throw refusal("invalid_input", "a data: URL in the prompt is malformed; write data:TYPE;base64,BYTES");
  });
  const declared = /^data:([\w.+-]+\/[\w.+-]+)/i.exec(url)?.[1]?.toLowerCase();
  return { bytes: Buffer.from(await response.arrayBuffer()), ...(declared && { declared }) };
}

async function fromPath(name: string, ctx: ToolContext): Promise<Loaded> {
  if (/^[a-z][\w+.-]*:\/\//i.test(name)) {
    const advice = "fetch it with the http tool and encoding: base64, and give a data: URL";
    throw refusal("invalid_input", `a prompt takes a path or a data: URL, and downloads nothing; ${advice}`);
  }
  if (name.includes("\0")) throw refusal("invalid_input", "a path cannot hold a NUL character");
  try {
    return { bytes: await read({ name, file: await confine(name, ctx) }, ctx), filename: path.basename(name) };
  } catch (error) {
    if (!(error instanceof Error && "syscall" in error)) throw error;
    const missing = ["ENOENT", "ENOTDIR"].includes(codeOf(error));
    const cause = missing ? "it does not exist" : error.message;
    throw refusal(missing ? "file_not_found" : "file_error", `cannot read "${name}": ${cause}`);
  }
}

/** An image or a file as a part of a prompt. A text file goes in as text, which every provider takes. */
export async function attach(
  { source, isImage, mediaType: given }: { source: string; isImage: boolean; mediaType: string | undefined },
  ctx: ToolContext,
): Promise<Part> {
  const { bytes, filename, declared } = await (/^data:/i.test(source) ? fromDataUrl(source) : fromPath(source, ctx));
  const start = bytes.toString("latin1", 0, 12);
  const mediaType = given ?? signatures.find(([, pattern]) => pattern.test(start))?.[0] ?? declared;
  if (!isImage && (mediaType === undefined || textual.test(mediaType)) && isUtf8(bytes)) {
    const text = new TextDecoder().decode(bytes);
    return { type: "text", text: filename ? `<file name=${JSON.stringify(filename)}>\n${text}\n</file>` : text };
  }
  if (mediaType === undefined) {
    const expected = isImage ? "a PNG, JPEG, GIF or WebP image" : "UTF-8 text, a PDF or an image";
    throw refusal("invalid_input", `${filename ? `"${source}"` : "a data: URL"} is not ${expected}; give media_type`);
  }
  return { type: "file", data: bytes, mediaType, ...(filename && { filename }) };
}
