import { create, toBinary } from "@bufbuild/protobuf";
import { type Any, anyPack } from "@bufbuild/protobuf/wkt";
import { ErrorInfoSchema } from "../gen/google/rpc/error_details_pb.ts";
import { type Status, StatusSchema } from "../gen/google/rpc/status_pb.ts";
import { ProblemSchema } from "../gen/regraft/v1/common_pb.ts";
import { catalogue, type Problem, RegraftError } from "../model/errors.ts";
import type { Logger } from "../model/logger.ts";
import { statusNumbers } from "../model/wire-status.ts";
import { clip } from "./present/room.ts";

/** What the caller is told of anything thrown. An unexpected error is logged, and its text stays in the log. */
export function toRefusal(error: unknown, logger: Logger, call: string): RegraftError {
  if (error instanceof RegraftError && error.code !== "internal") return error;
  logger.error({ err: error, call }, "a call failed unexpectedly");
  return new RegraftError("internal", "something went wrong inside Regraft; the daemon's log has the details");
}

// Stock gRPC clients take 8 KiB of trailers. The message goes in twice: percent-encoded, and inside the base64 status.
const encodedMessageBytes = 2000;
const statusBytes = 4000;

function fitMessage(message: string): string {
  for (let length = encodedMessageBytes; ; length = Math.floor(length * 0.8)) {
    const text = clip(message, length);
    if (encodeURI(text).length <= encodedMessageBytes) return text;
  }
}

function packProblem(problem: Problem): Any {
  const texts = { file: clip(problem.file, 200), message: clip(problem.message, 400), hint: clip(problem.hint, 300) };
  return anyPack(ProblemSchema, create(ProblemSchema, { ...problem, ...texts }));
}

/** A refusal as a `google.rpc.Status`, with as many of its problems as a trailer can hold. */
export function toStatus({ code, message, problems }: RegraftError): Status {
  const status = create(StatusSchema, { code: statusNumbers[catalogue[code]], message: fitMessage(message) });
  for (const problem of problems) {
    status.details.push(packProblem(problem));
    if (toBinary(StatusSchema, status).length <= statusBytes) continue;
    status.details.pop();
    break;
  }
  const info = create(ErrorInfoSchema, { reason: code, domain: "regraft" });
  if (status.details.length < problems.length) info.metadata["problems"] = String(problems.length);
  status.details.unshift(anyPack(ErrorInfoSchema, info));
  return status;
}
