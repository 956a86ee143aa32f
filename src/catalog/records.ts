import type { Store, StoredRecord } from "../store/store.ts";

/** JSON documents of one kind, by name. */
export interface Records<T> {
  all(): Promise<T[]>;
  get(name: string): Promise<T | undefined>;
  /** Replaces a document, or with undefined removes it. `change` is called again if another writer came first. */
  update(name: string, change: (current: T | undefined) => T | undefined): Promise<void>;
}

export function createRecords<T>(store: Store, kind: string): Records<T> {
  // The store finds keys by prefix, and no quoted name is the start of another.
  const keyOf = (name: string): string => JSON.stringify(name);
  const find = async (name: string): Promise<StoredRecord | undefined> => (await store.records(kind, keyOf(name)))[0];
  const parse = ({ text }: StoredRecord): T => JSON.parse(text);
  return {
    all: async () => (await store.records(kind)).map(parse),
    async get(name) {
      const record = await find(name);
      return record && parse(record);
    },
    async update(name, change) {
      for (;;) {
        const record = await find(name);
        const next = change(record && parse(record));
        const text = next === undefined ? undefined : JSON.stringify(next);
        if (text === record?.text) return;
        if (await store.putRecord({ kind, key: keyOf(name), version: record?.version ?? 0, text })) return;
      }
    },
  };
}
