import { InputError } from "./errors.js";
import { splitList, unquoteName } from "./names.js";
import type { DataType, ScalarType } from "./types.js";

const SCALARS: [RegExp, ScalarType][] = [
  [/^(string|text|binary|(var)?char(\s*\(\d+\))?)$/i, "string"],
  [/^(tinyint|smallint|int|integer|bigint|long)$/i, "bigint"],
  [/^(decimal|numeric)(\s*\([\d\s,]+\))?$/i, "decimal"],
  [/^(float|real|double( precision)?)$/i, "double"],
  [/^bool(ean)?$/i, "boolean"],
  [/^date$/i, "date"],
  [/^timestamp$/i, "timestamp"],
];

/** Reads one of Hive's type names, such as `int` or `map<string,array<double>>`. */
export function parseTypeName(text: string): DataType {
  const scalar = SCALARS.find(([pattern]) => pattern.test(text.trim()));
  if (scalar) return scalar[1];
  const [, container = "", inner = ""] = /^\s*(\w+)\s*<(.*)>\s*$/s.exec(text) ?? [];
  const kind = container.toLowerCase();
  const parts = splitList(inner, "(<", ")>");
  if (kind === "array" && parts.length === 1) return { kind: "list", element: parseTypeName(parts[0]) };
  if (kind === "map" && parts.length === 2)
    return { kind, key: parseTypeName(parts[0]), value: parseTypeName(parts[1]) };
  if (kind === "struct" && parts.every((part) => part.includes(":"))) {
    const fields = parts.map((part) => ({
      name: unquoteName(part.slice(0, part.indexOf(":"))),
      type: parseTypeName(part.slice(part.indexOf(":") + 1)),
    }));
    return { kind, fields };
  }
  throw new InputError("BAD_TYPE", `"${text.trim()}" is not a type`, {
    hint: "Use string, int, bigint, decimal, float, double, boolean, date, timestamp, array<T>, map<K,V> or struct<a:T>.",
  });
}
