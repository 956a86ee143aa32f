// A model provider on loopback: aimock, which speaks the protocols of OpenAI, Anthropic and Google.
import { type ChatCompletionRequest, type Fixture, type FixtureResponse, LLMock } from "@copilotkit/aimock";
import { onTestFinished } from "vitest";

/** What the model says. Text alone stands for `{ text }`. */
export interface Reply {
  readonly text?: string;
  /** `name` is as the request spells it. An `input` that is text is sent as it is, so it can be broken JSON. */
  readonly calls?: readonly { name: string; input?: unknown; id?: string }[];
  /** Default: a token for four characters of the request's messages. */
  readonly inputTokens?: number;
  /** Default: 5. Past the request's cap, the cap is what is used, and the answer finishes with `length`. */
  readonly outputTokens?: number;
  readonly finish?: "stop" | "length" | "content_filter";
  readonly reasoning?: string;
  /** Refuses the request with this status. aimock sends `retryAfter`, in seconds, only with 429, where it defaults to 0. */
  readonly status?: number;
  readonly retryAfter?: number;
  readonly error?: { message: string; type?: string; code?: string };
}

/** `request` is in the form of chat completions, whatever the protocol. `count` is 1 for the first. */
export type Script = (request: ChatCompletionRequest, count: number) => Reply | string | Promise<Reply | string>;

const mockKey = "mock-key-0123456789";

/** The text of a request's last message. */
export function lastText({ messages }: ChatCompletionRequest): string {
  const content = messages.at(-1)?.content ?? "";
  return typeof content === "string" ? content : content.map((part) => part.text ?? "").join("");
}

/** Serves until the test ends. `stream` shapes every answer: `chunkSize`, `latency`, `truncateAfterChunks`. */
export async function mockModel(script: Script, stream: Omit<Fixture, "match" | "response"> = {}) {
  const requests: ChatCompletionRequest[] = [];
  let spent = 0;

  async function respond(request: ChatCompletionRequest): Promise<FixtureResponse> {
    const given = await script(request, requests.push(request));
    const reply = typeof given === "string" ? { text: given } : given;
    const { text, calls, status, retryAfter = 0, error = { message: "refused" }, reasoning, outputTokens = 5 } = reply;
    if (status) return { status, retryAfter, error };

    const cap = Number(request.max_tokens ?? request["max_completion_tokens"] ?? Infinity);
    const said = request.messages.map(({ content }) => JSON.stringify(content ?? "")).join("");
    const [input, output] = [reply.inputTokens ?? Math.ceil(said.length / 4), Math.min(outputTokens, cap)];
    spent += input + output;
    const usage = {
      prompt_tokens: input,
      completion_tokens: output,
      input_tokens: input,
      output_tokens: output,
      promptTokenCount: input,
      candidatesTokenCount: output,
    };
    const rest = { usage, reasoning, finishReason: reply.finish ?? (outputTokens > cap ? "length" : undefined) };
    if (!calls) return { content: text ?? "", ...rest };
    const toolCalls = calls.map(({ name, input: sent = {}, id }) => ({
      name,
      id,
      arguments: typeof sent === "string" ? sent : JSON.stringify(sent),
    }));
    return { toolCalls, ...(text && { content: text }), ...rest };
  }

  const server = new LLMock({ host: "127.0.0.1", port: 0, logLevel: "silent" });
  const url = await server.addFixture({ match: {}, response: respond, ...stream }).start();
  onTestFinished(() => server.stop());
  const providers = {
    local: { type: "openai-compatible", base_url: `${url}/v1` },
    openai: { type: "openai", base_url: `${url}/v1`, secret: "MOCK_KEY" },
    anthropic: { type: "anthropic", base_url: `${url}/v1`, secret: "MOCK_KEY" },
    google: { type: "google", base_url: `${url}/v1beta`, secret: "MOCK_KEY" },
  } as const;
  return {
    server,
    url,
    requests,
    /** The tokens of all the answers so far. */
    spent: () => spent,
    /** The content of a `regraft.yaml`. Any provider but `local` needs `env` too. */
    config: { providers, default_model: "local/small" },
    env: { REGRAFT_SECRET_MOCK_KEY: mockKey },
    /** The same for `createEngine`. */
    options: { providers, defaultModel: "local/small", secrets: { MOCK_KEY: mockKey } },
  };
}
