/** Untyped payload is never checked on its way through a job. Where the output needs a type, the final rows decide it. */

import { JSON_NUMBER_SHAPES } from "../../engine/batch/json.js";
import { memberTypes, splitMembers } from "../../engine/batch/members.js";
import type { Spans } from "../../engine/batch/vector.js";
import type { Arena } from "../../kernels/arena.js";
import { kernels } from "../../kernels/heap.js";
import { Shape } from "../../kernels/layout.js";
import { type Column, type DataType, isNested } from "../../model/types.js";
import { hasUntypedElements, type Result, resultCells } from "./result.js";

function typeOfShapes(shapes: number, hasNan: boolean): DataType {
  if (shapes === Shape.Integer) return "bigint";
  if (shapes !== 0 && (shapes & ~JSON_NUMBER_SHAPES) === 0)
    return shapes & Shape.Float || hasNan ? "double" : "decimal";
  if (shapes === Shape.Date) return "date";
  if (shapes !== 0 && (shapes & ~(Shape.Date | Shape.Timestamp)) === 0) return "timestamp";
  return shapes === Shape.Boolean ? "boolean" : "string";
}

/** The shapes seen at each untyped place of one column's type. `NA` has none: it is text only where the others are. */
class Evidence {
  private shapes = 0;
  private hasNan = false;
  private readonly children: Evidence[];

  constructor(private readonly type: DataType) {
    this.children = isNested(type) ? memberTypes(type).map((child) => new Evidence(child)) : [];
  }

  addCells(cells: Spans, rows: number, arena: Arena): void {
    if (this.type === "untyped" && !(this.shapes & Shape.Word)) {
      if (kernels.nullMissing(cells, rows, false)) this.hasNan = true;
      this.shapes |= kernels.gatherShapes(cells, rows);
    }
    if (!isNested(this.type) || !hasUntypedElements(this.type)) return;
    const { members } = splitMembers({ spans: cells, count: rows }, this.type, arena);
    for (const [place, { spans, count }] of members.entries()) this.children[place].addCells(spans, count, arena);
  }

  settle(): DataType {
    const { type } = this;
    const [first, second] = this.children;
    if (!isNested(type)) return type === "untyped" ? typeOfShapes(this.shapes, this.hasNan) : type;
    if (type.kind === "list") return { ...type, element: first.settle() };
    if (type.kind === "map") return { ...type, key: first.settle(), value: second.settle() };
    return { ...type, fields: type.fields.map(({ name }, place) => ({ name, type: this.children[place].settle() })) };
  }
}

/** The result's columns with no `untyped` left in them. Reads the result once, if there is any. */
export async function settleTypes(result: Result): Promise<Column[]> {
  const isOpen = result.columns.map(({ type }) => type === "untyped" || hasUntypedElements(type));
  if (!isOpen.includes(true)) return result.columns;
  const evidence = result.columns.map(({ type }) => new Evidence(type));
  for await (const { rows, columns, arena } of resultCells({ ...result, isOrdered: true })) {
    for (const [index, cells] of columns.entries()) evidence[index].addCells(cells, rows, arena);
  }
  return result.columns.map((column, index) =>
    isOpen[index] ? { ...column, type: evidence[index].settle() } : column,
  );
}
