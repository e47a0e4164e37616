/** What a stage makes of its input's columns, as far as streaming needs to know. */
import type { Expression } from "../../model/expression.js";
import type { OperatorSpec, Stage } from "../../model/plan.js";

/** Whether the operator gives the same result however a split's rows are shared out among tasks. */
export const isDivisible = ({ kind }: OperatorSpec): boolean => ["rank", "aggregate", "join", "copy"].includes(kind);

/** The columns that any expression inside a plan node names. */
function mentioned(node: unknown): number[] {
  if (typeof node !== "object" || node === null) return [];
  const { kind, index } = node as { kind?: unknown; index?: number };
  return kind === "column" && index !== undefined ? [index] : Object.values(node).flatMap(mentioned);
}

function distributeKey(operator: OperatorSpec, input: number): readonly Expression[] {
  if (operator.kind === "join") return operator.keys[input];
  return operator.kind === "rank" || operator.kind === "aggregate" ? operator.group : [];
}

/** The input's columns that the stage's distribute key is computed from. */
export function keyColumns({ inputs, operator }: Stage, input: number): number[] {
  const { steps, columns } = inputs[input];
  const sources = steps.reduceRight(
    (wanted, step) => (step.kind === "project" ? wanted.flatMap((index) => mentioned(step.values[index])) : wanted),
    mentioned(distributeKey(operator, input)),
  );
  return [...new Set(sources)].filter((index) => index < columns.length);
}
