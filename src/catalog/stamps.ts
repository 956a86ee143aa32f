import fs from "node:fs";

/** Absolute paths, each with what its metadata was when it was read. */
export type Stamps = readonly (readonly [path: string, stamp: string])[];

/** Equal to no real stamp, so that the file is read again. */
const unsettled = "unsettled";

function statOf(path: string): fs.Stats | undefined {
  try {
    return fs.statSync(path, { throwIfNoEntry: false });
  } catch {
    // Whoever reads the file reports why it is out of reach.
    return undefined;
  }
}

const describe = (stats: fs.Stats | undefined): string =>
  stats ? `${stats.ino}:${stats.size}:${stats.mtimeMs}:${stats.ctimeMs}` : "absent";

export const stampOf = (path: string): string => describe(statOf(path));

/**
 * Stamps files that were read after `began`, which is real time, as a file's times are. File times move in ticks, so a
 * file written during the read or in the tick before it could change again and look the same: it gets no valid stamp.
 */
export function stampsOf(paths: Iterable<string>, began: number): Stamps {
  return [...new Set(paths)].map((path) => {
    const stats = statOf(path);
    const changed = stats?.ctimeMs ?? -Infinity;
    const tick = changed % 1000 === 0 ? 2000 : 20;
    return [path, changed > began - tick && changed < Date.now() + tick ? unsettled : describe(stats)];
  });
}

export function isUnchanged(stamps: Stamps): boolean {
  return stamps.length > 0 && stamps.every(([path, stamp]) => stampOf(path) === stamp);
}
