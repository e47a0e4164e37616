import type { Expression } from "../model/expression.js";
import type { Batch } from "./batch/batch.js";
import { toSpans } from "./batch/convert.js";
import { writeLines } from "./batch/lines.js";
import type { Spans } from "./batch/vector.js";
import { compileExpression, type ExpressionContext } from "./expression/compile.js";

/** Gives each row's values as the line that a block stores. Where the input already reads that way, nothing is copied. */
export function compilePayload(values: readonly Expression[], context: ExpressionContext): (batch: Batch) => Spans {
  const evaluators = values.map((value) => compileExpression(value, context));
  const columns = values.every((value) => value.kind === "column") ? values.map((value) => value.index) : undefined;
  const encode = (batch: Batch): Spans => {
    const { rows, arena } = batch;
    const cells = evaluators.map((evaluate, index) => toSpans(evaluate(batch), values[index].type, rows, arena));
    return writeLines(cells, rows, arena).spans;
  };
  return (batch) => (columns && batch.verbatimLines(columns)) ?? context.rejects.ignoring(() => encode(batch));
}
