export { openLocal } from "./local.ts";
export { serve } from "./serve.ts";
