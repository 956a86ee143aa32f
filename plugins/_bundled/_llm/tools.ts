import { type AgentContext, asText, type Json, type ToolDescription } from "regraft";
import { codeOf, refusal } from "../_failure.ts";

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
  /** Makes a call. Its failure is a result like any other, for the model to deal with. */
  call(call: ToolCall): Promise<Json>;
}

const taskSchema = {
  type: "object",
  required: ["prompt"],
  properties: { prompt: { type: "string", description: "The whole task. The agent sees nothing else." } },
};

const takesPrompt = (tool: ToolDescription): boolean => "agent" in tool && !tool.inputSchema;

/** Only text, since a list of parts would let a model attach any file. */
function promptIn(input: Json): string {
  const prompt = typeof input === "object" && input !== null && !Array.isArray(input) ? input.prompt : input;
  if (typeof prompt !== "string") throw refusal("invalid_input", 'give the task as text, in { "prompt": … }');
  return prompt;
}

const encodedFile = /(data:[\w.+/-]{1,100};base64,)[\w+/=]{1000}[\w+/=]*/g;

/** Keeps both ends, since a log has its verdict last. An encoded file costs many tokens, and a model cannot read it. */
function cut(value: Json, most: number): Json {
  const whole = asText(value);
  const text = whole.replace(encodedFile, "$1[left out]");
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

export function createToolbox(tools: readonly ToolDescription[], mostChars: number, ctx: AgentContext): Toolbox {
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

  return {
    offered: tools.map((tool) => ({
      name: tool.name,
      description: tool.description,
      input_schema: takesPrompt(tool) ? taskSchema : (tool.inputSchema ?? { type: "object" }),
    })),
    async call(call): Promise<Json> {
      const { id, name } = call;
      try {
        return { id, name, output: cut(await perform(call), mostChars) };
      } catch (error) {
        // `on_timeout: fail` means that the work stops, where a rejection lets the model try another way.
        if (!(error instanceof Error) || codeOf(error) === "interrupt_timeout") throw error;
        return { id, name, output: cut(reportOf(error), mostChars), is_error: true };
      }
    },
  };
}
