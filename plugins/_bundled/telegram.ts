import { asText, definePlugin, type Json, type JsonObject, type ToolContext } from "regraft";
import { asMap, fit, messageFields, post, readTexts, rejection } from "./_chat.ts";
import { refusal } from "./_failure.ts";

interface Message {
  readonly chat_id: string | number;
  readonly text: Json;
  readonly parse_mode?: "HTML" | "MarkdownV2";
  readonly message_thread_id?: number;
  readonly disable_notification?: boolean;
  readonly truncate?: boolean;
}

const service = "Telegram";
const mostEntities = 100;
let baseUrl = "";

/** Telegram finds mentions and commands even in plain text, though not inside code. */
function inertParts(text: string): JsonObject[] {
  const found = [...text.matchAll(/(?<!\w)@\w+|(?<![\w/<>])\/\w+(@\w+)?(?![\w/<>])/g)];
  if (found.length > mostEntities) return [{ type: "pre", offset: 0, length: text.length }];
  return found.map(({ index, 0: part }) => ({ type: "code", offset: index, length: part.length }));
}

async function run({ truncate = true, ...input }: Message, ctx: ToolContext): Promise<JsonObject> {
  const { secret = "TELEGRAM_BOT_TOKEN" } = readTexts(ctx.config, ["secret"], "the config of telegram");
  const whole = asText(input.text);
  const plain = input.parse_mode === undefined;
  // The limit is on what is left once markup is parsed, so Telegram itself judges such a text.
  const text = fit(whole, { service, most: plain ? 4096 : Infinity, mayCut: truncate }, ctx);
  const token = await ctx.secret(secret);
  if (!/^\d+:[\w-]+$/.test(token))
    throw refusal("invalid_input", `the secret ${secret} is not a bot's token, which is digits, a colon and a code`);
  const json = {
    ...input,
    text,
    ...(plain && { entities: inertParts(text), link_preview_options: { is_disabled: true } }),
  };
  const reply = await post({ service, url: `${baseUrl}/bot${token}/sendMessage`, json }, ctx);

  const { ok, result, description, error_code: code, parameters } = reply.json;
  if (ok === true) {
    const { message_id = null, chat } = asMap(result);
    return { message_id, chat_id: asMap(chat)["id"] ?? null, truncated: text !== whole };
  }
  const { retry_after: seconds, migrate_to_chat_id: moved } = asMap(parameters);
  const cause =
    typeof description === "string" ? description : `the status is ${reply.status}, with no answer of Telegram's`;
  throw rejection(service, moved === undefined ? cause : `${cause}; its chat_id is now ${asText(moved)}`, {
    status: typeof code === "number" ? code : reply.status,
    retryAfterMs: typeof seconds === "number" ? seconds * 1000 : reply.retryAfterMs,
  });
}

export default definePlugin({
  name: "telegram",
  setup(config) {
    const { base_url = "https://api.telegram.org" } = readTexts(config, ["base_url"], "plugins.telegram");
    baseUrl = base_url.replace(/\/$/, "");
  },
  tools: {
    telegram: {
      description: "Sends a message to a Telegram chat, and returns { message_id, chat_id, truncated }.",
      input: {
        type: "object",
        required: ["chat_id", "text"],
        additionalProperties: false,
        properties: {
          ...messageFields,
          chat_id: { type: ["string", "integer"], description: "The chat's id, or a channel's @name." },
          parse_mode: { enum: ["HTML", "MarkdownV2"], description: "The text's markup. Default: none." },
          message_thread_id: { type: "integer", description: "The topic, in a forum." },
          disable_notification: { type: "boolean", description: "Whether it arrives with no sound." },
        },
      },
      run,
    },
  },
});
