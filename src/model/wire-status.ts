import type { Status } from "./errors.ts";

/** The number of each status, which gRPC and Connect share. */
export const statusNumbers: Readonly<Record<Status, number>> = {
  cancelled: 1,
  invalid_argument: 3,
  deadline_exceeded: 4,
  not_found: 5,
  already_exists: 6,
  permission_denied: 7,
  resource_exhausted: 8,
  failed_precondition: 9,
  aborted: 10,
  internal: 13,
  unavailable: 14,
  unauthenticated: 16,
};

/** The trailer that holds a `google.rpc.Status`. */
export const detailsTrailer = "grpc-status-details-bin";

const isStatus = (name: string): name is Status => Object.hasOwn(statusNumbers, name);

/** A number that Regraft never sends counts as `internal`. */
export function statusOf(number: number): Status {
  const names = Object.keys(statusNumbers).filter(isStatus);
  return names.find((name) => statusNumbers[name] === number) ?? "internal";
}
