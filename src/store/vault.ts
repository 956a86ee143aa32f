/** Where secrets come from. They never enter the store, so that no journal or backup holds one. */
export interface Vault {
  /** Throws `unknown_secret`, saying how to set it, or `invalid_request` for one that is too short to mask. */
  get(name: string): string;
  /** Durable once it resolves. Throws `invalid_request` for a bad name or a value under 8 characters. */
  set(name: string, value: string): Promise<void>;
  /** Throws `unknown_secret`. */
  remove(name: string): Promise<void>;
  list(): { readonly name: string; readonly origin: "file" | "credential" | "environment" }[];
}
