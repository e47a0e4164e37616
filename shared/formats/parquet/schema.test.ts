import { parquetSchema } from "hyparquet";
import { expect, test } from "vitest";
import { typeName } from "../../model/types.js";
import { readSchema } from "./schema.js";

const int = (name, repetition_type = "REQUIRED") => [{ name, repetition_type, type: "INT32" }];
const group = (name, repetition_type, children, converted_type) => [
  { name, repetition_type, converted_type, num_children: children.length },
  ...children.flat(),
];
const list = (child) => group("a", "OPTIONAL", [child], "LIST");
const read = (column) =>
  readSchema(parquetSchema({ schema: group("root", undefined, [column]) }), "file", false).fields[0];

test.each([
  ["a standard list", list(group("list", "REPEATED", [int("element", "OPTIONAL")])), "array<bigint>", 3, 1],
  ["a repeated value", list(int("element", "REPEATED")), "array<bigint>", 2, 1],
  [
    "a repeated record",
    list(group("element", "REPEATED", [int("x"), int("y")])),
    "array<struct<x:bigint,y:bigint>>",
    2,
    1,
  ],
  ["Avro's record of one", list(group("array", "REPEATED", [int("x")])), "array<struct<x:bigint>>", 2, 1],
  ["Thrift's record of one", list(group("a_tuple", "REPEATED", [int("x")])), "array<struct<x:bigint>>", 2, 1],
  [
    "Avro's list of lists",
    list(group("array", "REPEATED", [int("array", "REPEATED")], "LIST")),
    "array<array<bigint>>",
    3,
    2,
  ],
  ["a bare repeated field", int("a", "REPEATED"), "array<bigint>", 1, 1],
  [
    "Hive's map",
    group("a", "OPTIONAL", [group("map", "REPEATED", [int("k"), int("v")])], "MAP_KEY_VALUE"),
    "map<bigint,bigint>",
    2,
    1,
  ],
  [
    "a map without values",
    group("a", "REQUIRED", [group("key_value", "REPEATED", [int("key")])], "MAP"),
    "array<bigint>",
    1,
    1,
  ],
])("reads %s", (_, column, type, definition, repetition) => {
  const field = read(column);
  expect(typeName(field.type)).toBe(type);
  expect(field.leaves[0]).toMatchObject({ definition, repetition });
});

test("refuses nesting past the limit", () => {
  const nest = (depth) => (depth === 0 ? int("x") : group("g", "OPTIONAL", [nest(depth - 1)]));
  expect(() => read(nest(200))).toThrow("nests more than the limit");
});
