/** A zone's offsets from UTC on either side of a change of the clocks. With no change, they are the same. */
export interface Shift {
  readonly at: number;
  readonly before: number;
  readonly after: number;
}

/** The change of the clocks within a day of a time. */
export type TimeZone = (time: number) => Shift;

const day = 86_400_000;

/** Throws a `RangeError` for an unknown name. */
export function timeZoneOf(timeZone: string): TimeZone {
  // Loading the zone data takes some 20 ms.
  if (timeZone === "UTC") return (at) => ({ at, before: 0, after: 0 });
  const format = new Intl.DateTimeFormat("en-US", { timeZone, timeZoneName: "longOffset" });

  function offsetAt(time: number): number {
    const [, sign, hours = 0, minutes = 0] = /GMT([+-])(\d\d):(\d\d)/.exec(format.format(time)) ?? [];
    return (sign === "-" ? -60_000 : 60_000) * (Number(hours) * 60 + Number(minutes));
  }

  return (time) => {
    let [early, at] = [time - day, time + day];
    const [before, after] = [offsetAt(early), offsetAt(at)];
    if (before === after) return { at: time, before, after };
    while (at - early > 1) {
      const middle = Math.floor((early + at) / 2);
      if (offsetAt(middle) === before) early = middle;
      else at = middle;
    }
    return { at, before, after };
  };
}
