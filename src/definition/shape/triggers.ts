import { scheduleOf } from "../../model/cron.ts";
import { messageOf } from "../../model/errors.ts";
import type { Json } from "../../model/json.ts";
import { closest } from "../../model/suggest.ts";
import { timeZoneOf } from "../../model/time-zone.ts";
import { secretNamePattern } from "../../model/trigger.ts";
import { quoted } from "../findings.ts";
import { list, orBlank, record } from "./collections.ts";
import { anything, choice, filledText } from "./scalars.ts";
import { type Infer, refuse, type Shape } from "./shape.ts";

/** Text in which `faultOf` finds nothing wrong. */
function checked(faultOf: (text: string) => [complaint: string, hint: string] | undefined): Shape<string> {
  return {
    schema: filledText.schema,
    read(value: Json, at) {
      const found = filledText.read(value, at)?.trim();
      const fault = found === undefined ? undefined : faultOf(found);
      return fault ? refuse(at, ...fault) : found;
    },
  };
}

const cron = checked((pattern) => {
  const hint = 'write minute, hour, day, month and weekday, in quotes, such as "0 9 * * 1-5"';
  try {
    return scheduleOf(pattern, "UTC")(0) === Infinity ? [`${quoted(pattern)} never comes`, hint] : undefined;
  } catch (error) {
    return [`${quoted(pattern)} is not a schedule: ${messageOf(error).replace(/^CronPattern: /, "")}`, hint];
  }
});

const timezone = checked((name) => {
  try {
    return void timeZoneOf(name);
  } catch {
    const zones = Intl.supportedValuesOf("timeZone");
    const near = closest(name, zones) ?? zones.find((zone) => zone.toLowerCase().endsWith(`/${name.toLowerCase()}`));
    return [`${quoted(name)} is not a time zone`, near ? `did you mean "${near}"?` : "write it like Europe/Berlin"];
  }
});

const matching = (pattern: RegExp, complaint: string, hint: string): Shape<string> =>
  checked((text) => (pattern.test(text) ? undefined : [complaint, hint]));

const webhook = record(
  {
    path: matching(
      /^\w[\w.-]*(\/\w[\w.-]*)*$/,
      "may have only ASCII letters, digits, _ - . and inner slashes",
      "write only what follows /hooks/, such as github",
    ),
    verify: choice("github", "hmac", "token"),
    secret: matching(
      secretNamePattern,
      "must be the name of a secret",
      'write a name such as GITHUB_HOOK, and give it a value with "regraft secrets set"',
    ),
    header: matching(/^[\w-]+$/, "must be the name of a header", "write it like X-Signature"),
    algorithm: choice("sha256", "sha1", "sha512"),
  },
  { needs: [["path"], ["verify"], ["secret"]] },
);

const trigger = record(
  {
    cron,
    timezone,
    missed: choice("latest", "skip", "all"),
    overlap: choice("skip", "allow", "queue"),
    webhook,
    when: filledText,
    input: anything,
    idempotency_key: filledText,
  },
  { needs: [["cron", "webhook"]], exclusive: [["cron", "webhook"]] },
);

export const triggers = orBlank(list(trigger, 0));

export type TriggerSpec = Infer<typeof trigger>;
