export const endStatuses = ["completed", "failed", "cancelled"] as const;

/** For how many milliseconds a run is kept after it has ended so. Absent means for good. */
export type Retention = { readonly [Status in (typeof endStatuses)[number]]?: number | undefined };
