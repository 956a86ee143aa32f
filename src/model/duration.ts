const units: Readonly<Record<string, number>> = { d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000, ms: 1 };
const part = /(\d+(?:\.\d+)?) ?(ms|[dhms]) ?/g;

/** The milliseconds in text such as `1m30s`, or undefined if it is no duration. */
export function parseDuration(text: string): number | undefined {
  let total = 0;
  const rest = text.trim().replace(part, (_match, amount: string, unit: string) => {
    total += Number(amount) * (units[unit] ?? 0);
    return "";
  });
  return rest === "" && text.trim() !== "" && total <= Number.MAX_SAFE_INTEGER / 4 ? total : undefined;
}

/** The inverse of `parseDuration`, to the millisecond. */
export function formatDuration(milliseconds: number): string {
  let rest = Math.round(milliseconds);
  let text = "";
  for (const [unit, size] of Object.entries(units)) {
    if (rest >= size) text += `${Math.floor(rest / size)}${unit}`;
    rest %= size;
  }
  return text || "0s";
}
