import { type AgentContext, asText, type Json, type ToolDescription } from "regraft";
import { codeOf, refusal } from "../_failure.ts";
import { isMap } from "../_json.ts";
import { createGallery, filesIn } from "./images.ts";
import type { Settings } from "./settings.ts";

/** A call that the model asks for. `error` says why it cannot be made. */
export interface ToolCall {
  readonly id: string;
  readonly name: string;
  readonly input: Json;
  readonly error?: string;
}

export interface Toolbox {
  /** The tools, as the `model` tool takes them. */
  readonly offered: Json[];
  /** Makes a turn's calls, and gives the messages that answer it. A failure is a result, for the model to deal with. */
  answer(calls: readonly ToolCall[]): Promise<Json[]>;
}

const taskSchema = {
  type: "object",
  required: ["prompt"],
  properties: { prompt: { type: "string", description: "The whole task. The agent sees nothing else." } },
};

const takesPrompt = (tool: ToolDescription): boolean => "agent" in tool && !tool.inputSchema;

/** Only text, since a list of parts would let a model attach any file. */
function promptIn(input: Json): string {
  const prompt = isMap(input) ? input.prompt : input;
  if (typeof prompt !== "string") throw refusal("invalid_input", 'give the task as text, in { "prompt": … }');
  return prompt;
}

const encodedFile = /(data:[\w.+/-]{1,100};base64,)[\w+/=]{1000}[\w+/=]*/g;

/** An encoded file costs many tokens, and a model cannot read it. Structured content may repeat one with no prefix. */
function withoutFiles(text: string, files: readonly string[]): string {
  const bodies = files.map((url) => url.slice(url.indexOf(",") + 1)).filter((body) => body.length >= 1000);
  return bodies.reduce((rest, body) => rest.replaceAll(body, "[left out]"), text.replace(encodedFile, "$1[left out]"));
}

/** Keeps both ends, since a log has its verdict last. */
function cut(value: Json, most: number): Json {
  const whole = asText(value);
  const text = withoutFiles(whole, filesIn(value));
  if (text.length <= most) return text === whole ? value : text;
  const half = Math.ceil(most / 2);
  const mark = `\n[… ${text.length - most} of ${text.length} characters were cut here; ask for less at a time …]\n`;
  const head = text.slice(0, half).replace(/[\ud800-\udbff]$/, "");
  return head + mark + text.slice(text.length - (most - half)).replace(/^[\udc00-\udfff]/, "");
}

function reportOf(error: Error): string {
  const output = "output" in error && error.output !== null ? `\nOutput: ${JSON.stringify(error.output)}` : "";
  return `${codeOf(error)}: ${error.message}${output}`;
}

export function createToolbox(tools: readonly ToolDescription[], settings: Settings, ctx: AgentContext): Toolbox {
  const show = createGallery(settings.maxImages);
  const byName = new Map(tools.map((tool) => [tool.name, tool]));

  async function perform({ name, input, error }: ToolCall): Promise<Json> {
    const tool = byName.get(name);
    if (!tool) {
      const yours = [...byName.keys()].join(", ") || "none";
      throw refusal("tool_not_allowed", `"${name}" is not one of your tools, which are: ${yours}`);
    }
    if (error !== undefined) throw refusal("invalid_input", error);
    if (!("agent" in tool)) return ctx.tool(name, input);
    const { output } = await ctx.agent<Json>(takesPrompt(tool) ? promptIn(input) : input, { agentType: name });
    return output;
  }

  async function attempt(call: ToolCall): Promise<{ id: string; name: string; output: Json; is_error?: true }> {
    const { id, name } = call;
    try {
      return { id, name, output: await perform(call) };
    } catch (error) {
      // `on_timeout: fail` means that the work stops, where a rejection lets the model try another way.
      if (!(error instanceof Error) || codeOf(error) === "interrupt_timeout") throw error;
      return { id, name, output: reportOf(error), is_error: true };
    }
  }

  return {
    offered: tools.map((tool) => ({
      name: tool.name,
      description: tool.description,
      input_schema: takesPrompt(tool) ? taskSchema : (tool.inputSchema ?? { type: "object" }),
    })),
    async answer(calls) {
      const outcomes = await Promise.all(calls.map(attempt));
      const results = outcomes.map((each) => ({ ...each, output: cut(each.output, settings.maxResultChars) }));
      const content = outcomes.flatMap((each) => show(each, filesIn(each.output)));
      const messages: Json[] = [{ role: "tool", results }];
      return content.length === 0 ? messages : [...messages, { role: "user", content }];
    },
  };
}
