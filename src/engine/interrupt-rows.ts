import { fromText, type Json } from "../model/json.ts";
import type { InterruptView } from "../model/views.ts";
import type { InterruptRow, Store } from "../store/store.ts";
import { type LargeValues, readStoredText, setAside } from "./codec.ts";

type Kept = { readonly value: Json } | { readonly hash: string };
type Body = Omit<InterruptView, "payload" | "input"> & { readonly payload: Kept; readonly input: Kept };

export function interruptRow(view: InterruptView, values: LargeValues): InterruptRow {
  const keep = (value: Json): Kept => {
    const hash = setAside(JSON.stringify(value), values)?.hash;
    return hash === undefined ? { value } : { hash };
  };
  const { id, runId, status, createdAt } = view;
  const body: Body = { ...view, payload: keep(view.payload), input: keep(view.input) };
  return { id, runId, open: status === "open", createdAt, body: JSON.stringify(body) };
}

export async function readInterruptRows(store: Store, rows: readonly InterruptRow[]): Promise<InterruptView[]> {
  const large = new Map<string, Promise<Json>>();
  const restore = async (kept: Kept): Promise<Json> => {
    if ("value" in kept) return kept.value;
    const value = large.get(kept.hash) ?? readStoredText(store, kept.hash).then(fromText);
    large.set(kept.hash, value);
    return value;
  };
  return Promise.all(
    rows.map(async (row) => {
      const body: Body = JSON.parse(row.body);
      return { ...body, payload: await restore(body.payload), input: await restore(body.input) };
    }),
  );
}
