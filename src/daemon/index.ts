export { restoreStore } from "../runtime/open.ts";
export { openLocal } from "./local.ts";
export { serve } from "./serve.ts";
