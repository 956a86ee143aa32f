import { createRequire } from "node:module";
import type { RE2JS } from "re2js";
import { once } from "./once.ts";

const require = createRequire(import.meta.url);

/** The regular expression engine for users' patterns: its time is linear in the text. */
export const re2 = once((): typeof RE2JS => {
  const library: typeof import("re2js") = require("re2js");
  return library.RE2JS;
});
