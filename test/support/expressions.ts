import { Batch } from "../../shared/engine/batch/batch.js";
import { toSpans } from "../../shared/engine/batch/convert.js";
import { Rejects } from "../../shared/engine/batch/rejects.js";
import { gather, readStrings, textVector, writeStrings } from "../../shared/engine/batch/vector.js";
import { compileExpression } from "../../shared/engine/expression/compile.js";
import { withArena } from "../../shared/engine/expression/scratch.js";
import { inferType } from "../../shared/formats/inference/infer.js";
import { surveyCells } from "../../shared/formats/inference/surveyor.js";
import { parseTypeName } from "../../shared/model/type-names.js";
import { parseSelect } from "../../shared/planner/clauses.js";
import { columnScope } from "../../shared/planner/expression/scope.js";

/** Columns from names such as `n` (untyped) or `n int`. */
export function columnsNamed(names) {
  return names.map((key) => {
    const [name, type] = key.split(/ (.*)/);
    return { name, type: type ? parseTypeName(type) : "untyped" };
  });
}

/** The columns with the types that their cells call for. */
function inferred(columns, cells) {
  return columns.map((column, index) => {
    if (column.type !== "untyped" || !cells) return column;
    const evidence = withArena((arena) => surveyCells(writeStrings(cells[index], arena), cells[index].length, arena));
    return { ...column, inferred: { ...inferType(evidence), sources: [["t", column.name]] } };
  });
}

export async function lower(text, names = [], functions?, cells?) {
  const columns = inferred(columnsNamed(names), cells);
  const scope = { ...columnScope(columns), isUserFunction: (name) => name in (functions ?? {}) };
  return (await parseSelect([text], columns, scope))[0].expression;
}

/** An expression's values, as text, over one batch: `evaluate("a + b", { a: ["1"], "b int": ["2"] })`. */
export async function evaluate(text, table = { one: ["1"] }, { functions, rejects = new Rejects(false) } = {}) {
  const expression = await lower(text, Object.keys(table), functions, Object.values(table));
  const cells = Object.values(table);
  const rows = cells[0].length;
  const places = cells[0].map((_, row) => String(row).padStart(8, "0"));
  return withArena((arena) => {
    const [positions, ...columns] = [places, ...cells].map((texts) => writeStrings(texts, arena));
    const source = {
      column: (index, pick, into) => textVector(gather(columns[index], 8, pick, into)),
      positions: (pick, into) => gather(positions, 8, pick, into),
    };
    const vector = compileExpression(expression, { rejects, functions })(Batch.of(source, rows, arena));
    return readStrings(toSpans(vector, expression.type, rows, arena), rows, arena);
  });
}
