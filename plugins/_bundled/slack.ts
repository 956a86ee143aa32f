import { asText, definePlugin, type Json, type JsonObject, type ToolContext } from "regraft";
import { fit, messageFields, post, readTexts, rejection } from "./_chat.ts";
import { refusal } from "./_failure.ts";

interface Message {
  readonly text: Json;
  readonly channel?: string;
  readonly thread_ts?: string;
  readonly markup?: boolean;
  readonly truncate?: boolean;
}

const service = "Slack";
let baseUrl = "";

/** The status that an error inside a 200 amounts to, for those that may pass. */
const passing = new Map([
  ["ratelimited", 429],
  ["rate_limited", 429],
  ["request_timeout", 408],
  ["service_unavailable", 503],
  ["internal_error", 500],
  ["fatal_error", 500],
]);

const advice = new Map([
  ["not_in_channel", "; invite the app to the channel"],
  ["channel_not_found", "; give the channel's id, and invite the app to a private one"],
  ["missing_scope", "; the token needs chat:write"],
  ["invalid_auth", "; check the token's secret"],
]);

/** Every mention and link in Slack's markup is between angle brackets. */
const escape = (text: string): string => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

async function run(input: Message, ctx: ToolContext): Promise<JsonObject> {
  const { channel, thread_ts, markup = false, truncate = true } = input;
  const config = readTexts(ctx.config, ["secret", "webhook_secret"], "the config of slack");
  const { secret = "SLACK_BOT_TOKEN", webhook_secret: webhook } = config;
  if (webhook === undefined && channel === undefined)
    throw refusal("invalid_input", "give a channel, or name an incoming webhook's secret in config.webhook_secret");
  if (webhook !== undefined && (channel ?? config["secret"]) !== undefined)
    throw refusal(
      "invalid_input",
      "an incoming webhook has its own channel and needs no token; remove channel and secret",
    );
  const whole = markup ? asText(input.text) : escape(asText(input.text));
  const text = fit(whole, { service, most: 40_000, mayCut: truncate && !markup }, ctx);
  const json = {
    ...(channel !== undefined && { channel }),
    ...(thread_ts !== undefined && { thread_ts }),
    text,
    mrkdwn: markup,
    ...(!markup && { link_names: false, unfurl_links: false, unfurl_media: false }),
  };
  const target =
    webhook === undefined
      ? { url: `${baseUrl}/chat.postMessage`, headers: { authorization: `Bearer ${await ctx.secret(secret)}` } }
      : { url: await ctx.secret(webhook) };
  const reply = await post({ service, json, ...target }, ctx);

  const { ok = reply.text.trim() === "ok", error = reply.text.trim(), channel: id = null, ts = null } = reply.json;
  if (reply.status === 200 && ok === true) return { channel: id, ts, truncated: text !== whole };
  // Slack's errors are single words. Anything else is some proxy's page, which may quote the address.
  const word = typeof error === "string" && /^\w{1,100}$/.test(error) ? error : "";
  const cause = word ? word + (advice.get(word) ?? "") : `the status is ${reply.status}, with no answer of Slack's`;
  throw rejection(service, cause, { ...reply, status: passing.get(word) ?? reply.status });
}

export default definePlugin({
  name: "slack",
  setup(config) {
    const { base_url = "https://slack.com/api" } = readTexts(config, ["base_url"], "plugins.slack");
    baseUrl = base_url.replace(/\/$/, "");
  },
  tools: {
    slack: {
      description: "Posts a message to a Slack channel, and returns { channel, ts, truncated }.",
      input: {
        type: "object",
        required: ["text"],
        additionalProperties: false,
        properties: {
          ...messageFields,
          channel: { type: "string", minLength: 1, description: "The channel's id or name." },
          thread_ts: { type: "string", description: "The ts of the message to reply to." },
          markup: { type: "boolean", description: "Whether Slack reads formatting and mentions. Default: false." },
        },
      },
      run,
    },
  },
});
