export const vendors = ["openai", "anthropic", "google"] as const;

/** The variables in which each vendor's key is usually kept, the most usual first. */
export const vendorKeys: Readonly<Record<(typeof vendors)[number], readonly string[]>> = {
  openai: ["OPENAI_API_KEY"],
  anthropic: ["ANTHROPIC_API_KEY"],
  google: ["GEMINI_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY", "GOOGLE_API_KEY"],
};

/** Each is a secret of that name, and no child inherits it. */
export const keyVariables: readonly string[] = Object.values(vendorKeys).flat();

/** One entry of `providers`. */
export type ProviderSettings = {
  readonly type: (typeof vendors)[number] | "openai-compatible";
  /** Default: the vendor's. A compatible server needs one. */
  readonly base_url?: string;
  /** The name of the secret that holds its key. Default: the vendor's usual variable or, with `base_url`, no key. */
  readonly secret?: string;
  /** How many calls it gets at once, from all runs. Default: 32. */
  readonly concurrency?: number;
  /** For a call that gives none. Default: 8192. */
  readonly max_output_tokens?: number;
  /** Whether a `schema` is also sent for its own JSON mode. Default: false. */
  readonly structured_output?: boolean;
  /** How long it may send nothing. Default, and most: `5m`. */
  readonly stall_timeout?: string;
};

/** Dollars for a million tokens. Tokens that are read from a cache or written to one cost `input` by default. */
export type ModelPrice = {
  readonly input: number;
  readonly output: number;
  readonly cache_read?: number;
  readonly cache_write?: number;
};

/** The keys of `regraft.yaml` that the `setup` of the plugin named `model` receives. */
export type ModelSettings = {
  readonly providers?: Readonly<Record<string, ProviderSettings>>;
  /** As `provider/model`. */
  readonly default_model?: string;
  /** By `provider/model`. */
  readonly prices?: Readonly<Record<string, ModelPrice>>;
};
