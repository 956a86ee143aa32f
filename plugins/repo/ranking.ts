/** Names with their totals, the greatest first. */
export type Ranking = [name: string, total: number][];

export function createTally(): { add(name: string, amount?: number): void; top(count: number): Ranking } {
  const totals = new Map<string, number>();
  return {
    add: (name, amount = 1) => void totals.set(name, (totals.get(name) ?? 0) + amount),
    top: (count) => [...totals].toSorted(([, a], [, b]) => b - a).slice(0, count),
  };
}
