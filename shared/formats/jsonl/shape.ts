import { JsonKind, MAX_STRUCT_FIELDS } from "../../kernels/core/json/constants.js";
import type { JsonShape } from "../../model/inference.js";
import type { Column, DataType } from "../../model/types.js";

const INTEGERS = JsonKind.Integer | JsonKind.Long;
const NUMBERS = INTEGERS | JsonKind.Fraction | JsonKind.Exotic | JsonKind.NonFinite;
const CONTAINERS = JsonKind.List | JsonKind.Record;

export const isAllNumbers = (kinds: number): boolean => kinds !== 0 && !(kinds & ~NUMBERS);

/** The shape of all these values together. The rows themselves are never a map, however many keys they have. */
export function mergeShapes(shapes: readonly JsonShape[], isRow = false): JsonShape {
  const merged: JsonShape = { kinds: shapes.reduce((kinds, shape) => kinds | shape.kinds, 0) };
  const elements = shapes.flatMap((shape) => shape.element ?? []);
  if (elements.length > 0) merged.element = mergeShapes(elements);
  const mapValues = shapes.flatMap((shape) => shape.mapValue ?? []);
  const byKey = new Map<string, JsonShape[]>();
  for (const [key, shape] of shapes.flatMap(({ fields = [] }) => fields)) {
    if (!byKey.get(key)?.push(shape)) byKey.set(key, [shape]);
  }
  if (mapValues.length > 0 || (!isRow && byKey.size > MAX_STRUCT_FIELDS)) {
    merged.mapValue = mergeShapes([...[...byKey.values()].flat(), ...mapValues]);
  } else if (byKey.size > 0) {
    merged.fields = [...byKey].map(([key, alike]) => [key, mergeShapes(alike)]);
  }
  return merged;
}

function numberType(kinds: number, isColumn: boolean): DataType {
  if (!(kinds & ~INTEGERS)) return "bigint";
  if (kinds & JsonKind.NonFinite && !(kinds & JsonKind.Long)) return "double";
  if (kinds & JsonKind.Exotic && !(kinds & JsonKind.NonFinite)) return "decimal";
  // An untyped column is exact, like one of a CSV file, and the final rows tell decimals from floats.
  if (isColumn) return "untyped";
  return kinds & JsonKind.Long ? "decimal" : "double";
}

function typeOf({ kinds, fields = [], element = { kinds: 0 }, mapValue }: JsonShape, isColumn = false): DataType {
  if (kinds === JsonKind.List) return { kind: "list", element: typeOf(element) };
  if (kinds === JsonKind.Record) {
    if (mapValue) return { kind: "map", key: "string", value: typeOf(mapValue) };
    return { kind: "struct", fields: fields.map(([name, shape]) => ({ name, type: typeOf(shape) })) };
  }
  if (kinds === JsonKind.Boolean) return "boolean";
  if (isAllNumbers(kinds)) return numberType(kinds, isColumn);
  // Numbers with a stray word among them must not order as text.
  return isColumn && kinds !== JsonKind.Text && !(kinds & CONTAINERS) ? "untyped" : "string";
}

export function columnsOfShape({ fields = [] }: JsonShape): Column[] {
  return fields.map(([name, shape]) => ({ name, type: typeOf(shape, true) }));
}

/** Whether a plan for rows of one shape is right for those of the other. */
export function areAlike(a: JsonShape, b: JsonShape): boolean {
  const [first, second] = [a, b].map((shape) =>
    JSON.stringify([columnsOfShape(shape), shape.fields?.map(([, { kinds }]) => isAllNumbers(kinds))]),
  );
  return first === second;
}
