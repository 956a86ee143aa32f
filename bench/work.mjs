// The work that every engine does. A result is right only if every step ran on what it was meant to get.

/** One step: a 100-byte string that holds its input plus one. */
export const step = (input) => String(Number(input) + 1).padStart(100, "0");

/** Joins a fan-out. */
export const sum = (outputs) => outputs.reduce((total, output) => total + Number(output), 0);

export const upTo = (size) => Array.from({ length: size }, (_, index) => index);

/** `size` steps in a row, the first on the run's input. */
export const chain = (size) => ({ kind: "chain", size });
/** `size` steps at once, each on its index, and then their sum. */
export const fanOut = (size) => ({ kind: "fan-out", size });
/** A fan-out as one `for_each` step. */
export const forEach = (size) => ({ kind: "for-each", size });
/** A chain as a script's calls. */
export const script = (size) => ({ kind: "script", size });
/** A script that waits for a signal after its chain. */
export const parked = (size) => ({ kind: "parked", size });
/** A chain whose first step never ends. */
export const held = (size) => ({ kind: "held", size });

export const nameOf = ({ kind, size }) => `${kind}-${size}`;

export function expected({ kind, size }, input) {
  return kind === "fan-out" || kind === "for-each" ? (size * (size + 1)) / 2 : step(input + size - 1);
}
