import { InputError } from "../../model/errors.js";
import type { Expression } from "../../model/expression.js";
import type { Batch } from "../batch/batch.js";
import type { Rejects } from "../batch/rejects.js";
import { repeatText, textVector, type Vector } from "../batch/vector.js";

/** Computes an expression for every row of a batch, in the batch's arena. */
export type Evaluator = (batch: Batch) => Vector;

export interface ExpressionContext {
  rejects: Rejects;
  /** The exports of the user's `--functions` module. */
  functions?: Record<string, unknown>;
}

export function compileExpression(expression: Expression, _context: ExpressionContext): Evaluator {
  if (expression.kind === "column") return (batch) => batch.column(expression.index);
  if (expression.kind === "literal") return (batch) => textVector(repeatText(expression.text, batch.rows, batch.arena));
  throw new InputError("UNKNOWN_FUNCTION", `There is no function ${expression.name}`);
}

/** Keeps the rows for which a condition is true, without those that turn out to be bad. */
export function compileFilter(condition: Expression, _context: ExpressionContext): (batch: Batch) => Batch {
  throw new InputError("UNKNOWN_FUNCTION", `Cannot filter on a ${condition.kind}`);
}
