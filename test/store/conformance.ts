import { afterEach, beforeEach, describe } from "vitest";
import type { Store } from "../../src/store/store.ts";
import { commitCases } from "./conformance/commits.ts";
import { journalCases } from "./conformance/journals.ts";
import { listCases } from "./conformance/lists.ts";
import { recordCases } from "./conformance/records.ts";
import { upkeepCases } from "./conformance/upkeep.ts";

/** What every store must do. `open` gives an empty one. */
export function describeStore(name: string, open: () => Promise<Store>): void {
  describe(name, () => {
    let store: Store;
    beforeEach(async () => {
      store = await open();
    });
    afterEach(() => store.close());
    for (const cases of [commitCases, journalCases, listCases, recordCases, upkeepCases]) cases(() => store);
  });
}
