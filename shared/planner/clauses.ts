/** Reads the text of `--select`, `--order` and `--score`. Plain column names never wait for the SQL parser to load. */
import { allColumns, columnReference, type NamedExpression, type SortKey } from "../model/expression.js";
import { findColumn, splitList, unquoteName } from "../model/names.js";
import type { List } from "../model/options.js";
import type { Column } from "../model/types.js";

const itemsOf = (list: List): readonly string[] => (typeof list === "string" ? splitList(list, "(", ")") : list);

export function namedColumn(columns: readonly Column[], name: string): NamedExpression {
  const names = columns.map((column) => column.name);
  const expression = columnReference(columns, findColumn(names, name));
  return { name: expression.name, expression };
}

export async function parseSelect(list: List, columns: readonly Column[]): Promise<NamedExpression[]> {
  return itemsOf(list).flatMap((item) => {
    if (item === "*") return allColumns(columns);
    const [, name = item, alias] = /^(.+)\s+as\s+(\w+|`.+`)$/is.exec(item) ?? [];
    const found = namedColumn(columns, unquoteName(name));
    return alias ? { ...found, name: unquoteName(alias) } : found;
  });
}

export async function parseOrder(list: List, columns: readonly Column[]): Promise<SortKey[]> {
  return itemsOf(list).map((item) => {
    const [, name, direction, nulls] = /^(.*?)(?:\s+(asc|desc))?(?:\s+nulls\s+(first|last))?$/is.exec(item) as string[];
    const { expression } = namedColumn(columns, unquoteName(name));
    return {
      expression,
      descending: direction?.toLowerCase() === "desc",
      nullsFirst: nulls?.toLowerCase() === "first",
    };
  });
}
