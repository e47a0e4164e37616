import { KeyFlag, KeyKind } from "../../kernels/layout.js";
import { type Expression, showExpression } from "../../model/expression.js";
import type { Batch } from "../batch/batch.js";
import { vectorCodes } from "../batch/codes.js";
import { toSpans } from "../batch/convert.js";
import { badCell } from "../batch/rejects.js";
import { concatenate, gatherVector, rowAt, type Spans, stringAt, type Vector } from "../batch/vector.js";
import { compileExpression, type Evaluator, type ExpressionContext } from "../expression/compile.js";
import { type Encoding, encodeKeys, encodePrefixes, isQuantity, keysOfWords, kindOf } from "./encode.js";
import type { CodedKeys } from "./group-table.js";

interface Part extends Encoding {
  name: string;
  evaluate: Evaluator;
}

/** The columns that say which group a row is in. */
export class GroupKey {
  private readonly parts: Part[];

  constructor(
    expressions: readonly Expression[],
    private readonly context: ExpressionContext,
  ) {
    this.parts = expressions.map((expression) => ({
      name: showExpression(expression),
      evaluate: compileExpression(expression, context),
      type: expression.type,
      kind: kindOf(expression.type),
      flags: KeyFlag.NanApart,
    }));
  }

  /** The cheapest bytes that are equal exactly when the groups are, for a GroupTable. Rejects the bad rows. */
  identities(batch: Batch): Spans {
    const parts = this.parts.map((part) => this.identity(part, part.evaluate(batch), batch));
    return concatenate(parts, batch.rows, batch.arena, true);
  }

  /** The same for `GroupTable.find`, which has less to do if the key is one column with codes. */
  codedIdentities(batch: Batch): Spans | CodedKeys {
    if (this.parts.length !== 1) return this.identities(batch);
    const [part] = this.parts;
    const vector = part.evaluate(batch);
    const codes = vectorCodes.get(vector);
    // Text that stands for a number or a time may be bad, and then every row of it must be rejected.
    if (!codes || (vector.form === "text" && isQuantity(part.kind))) return this.identity(part, vector, batch);
    return {
      ...codes,
      keysOf: (pick) => this.identity(part, gatherVector(vector, pick, batch.arena), batch.take(pick)),
    };
  }

  /** Bytes that also order the groups, with NULL last. */
  keys(batch: Batch): Spans {
    const parts = this.parts.map((part) => encodeKeys(part.evaluate(batch), part, batch.rows, batch.arena));
    return concatenate(parts, batch.rows, batch.arena);
  }

  private identity(part: Part, vector: Vector, batch: Batch): Spans {
    const { rows, arena } = batch;
    if (!isQuantity(part.kind)) return toSpans(vector, part.type, rows, arena);
    const { words, areWhole, misfits } = encodePrefixes(vector, part, rows, arena);
    for (let item = 0; item < misfits.count && vector.form === "text"; item++) {
      const row = rowAt(misfits, item);
      const wanted = part.kind === KeyKind.Time ? "time" : "number";
      this.context.rejects.add(batch, row, badCell(part.name, stringAt(vector.spans, row) ?? "", wanted));
    }
    return areWhole ? keysOfWords(words, rows, arena) : encodeKeys(vector, part, rows, arena);
  }
}
