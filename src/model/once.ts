/** Makes a value on first use and keeps it: for a heavy library that many processes never need. */
export function once<T>(make: () => T): () => T {
  let made: { readonly value: T } | undefined;
  return () => (made ??= { value: make() }).value;
}
