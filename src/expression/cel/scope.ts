import type { ASTNode } from "@marcbachmann/cel-js";
import type { Findings } from "../findings.ts";
import { type Evaluate, excerpt, Failure } from "../frame.ts";

export type NodeOf<Op extends ASTNode["op"]> = Extract<ASTNode, { readonly op: Op }>;

/** Where in an expression a node is being compiled. */
export interface Scope {
  readonly source: string;
  readonly use: "template" | "condition";
  readonly findings: Findings;
  /** The names of `Frame.locals`. */
  readonly locals: readonly string[];
  readonly depth: number;
  /** Compiles a node of any kind. The files for each kind recurse through this. */
  readonly compile: (node: ASTNode, scope: Scope) => Evaluate;
}

export function textOf(node: ASTNode, scope: Scope): string {
  return excerpt(scope.source.slice(node.start, node.end));
}

/** Reports a fault, and gives what stands in for the faulty part. */
export function reject(findings: Findings, message: string, hint: string): Evaluate<never> {
  findings.fault(message, hint);
  return () => {
    throw new Failure(message);
  };
}
