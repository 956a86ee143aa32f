import { closest } from "../model/suggest.ts";
import { quoted } from "./findings.ts";
import { agentSettings } from "./shape/declared.ts";
import type { StepSpec } from "./shape/step.ts";
import type { Site } from "./site.ts";

const known = [...Object.keys(agentSettings), "profile"];
/** The engine acts on these for any agent, so one that is misspelt takes a safeguard away. */
const safeguards = ["approve", "allowed_tools", "max_cost_usd", "max_steps", "isolation"];

/** Warns of keys that an agent will not understand. It is no error, since a plugin's agent may have keys of its own. */
export function checkAgentConfig({ agent_type: agent, config = {} }: StepSpec, site: Site): void {
  for (const key of Object.keys(config).filter((name) => !known.includes(name))) {
    const near = closest(key, agent === "llm" ? known : safeguards);
    if (!near && agent !== "llm") continue;
    site.report({
      path: [...site.path, "config", key],
      onKey: true,
      warning: true,
      message: `${quoted(key)} is not a setting of an agent`,
      hint: near ? `did you mean "${near}"?` : `the settings are ${known.join(", ")}`,
    });
  }
}
