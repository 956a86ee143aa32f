/** The milliseconds that a `Retry-After` header asks for. It is seconds or a date. */
export function retryAfter(header = ""): number | undefined {
  const wait = /^\d+(\.\d+)?$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now();
  return Number.isFinite(wait) ? Math.max(0, Math.ceil(wait)) : undefined;
}
