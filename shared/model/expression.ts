import type { Column, DataType } from "./types.js";

/** A typed expression over the columns of a batch. It is data: nothing in it is ever run as code. */
export type Expression = ColumnReference | Literal | Call;

export interface ColumnReference {
  kind: "column";
  index: number;
  name: string;
  type: DataType;
}

export interface Literal {
  kind: "literal";
  /** The value as a cell would hold it. */
  text: string | null;
  type: DataType;
}

/** An operator, a cast (to `type`), a built-in function or a user's. */
export interface Call {
  kind: "call";
  name: string;
  args: Expression[];
  type: DataType;
}

export interface NamedExpression {
  name: string;
  expression: Expression;
}

export interface SortKey {
  expression: Expression;
  descending: boolean;
  nullsFirst: boolean;
  /** A score: text in it is read as a number or a time, and never ordered as words. */
  quantity?: boolean;
}

export function columnReference(columns: readonly Column[], index: number): ColumnReference {
  return { kind: "column", index, ...columns[index] };
}

export function allColumns(columns: readonly Column[]): NamedExpression[] {
  return columns.map(({ name }, index) => ({ name, expression: columnReference(columns, index) }));
}

export function columnsOf(items: readonly NamedExpression[]): Column[] {
  return items.map(({ name, expression }) => ({ name, type: expression.type }));
}

/** The expression as messages and `--explain` show it. */
export function showExpression(expression: Expression): string {
  if (expression.kind === "column") return expression.name;
  if (expression.kind === "literal") {
    return expression.type === "string" && expression.text !== null
      ? `'${expression.text}'`
      : (expression.text ?? "NULL");
  }
  const args = expression.args.map(showExpression);
  const isInfix = args.length === 2 && /^(\W+|and|or|like|rlike)$/.test(expression.name);
  return isInfix ? `(${args[0]} ${expression.name} ${args[1]})` : `${expression.name}(${args.join(", ")})`;
}
