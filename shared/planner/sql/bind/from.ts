/** FROM: tables, subqueries, joins and LATERAL VIEW. */
import { quoted } from "../../../model/errors.js";
import { conjuncts, type Expression, literal, showExpression } from "../../../model/expression.js";
import { foldName } from "../../../model/names.js";
import {
  errorAt,
  functionCallOf,
  keywordsOf,
  located,
  type Node,
  refuseRest,
  unsupported,
  variantOf,
} from "../../expression/ast.js";
import { call } from "../../expression/build.js";
import { lowerCondition, lowerExpression } from "../../expression/lower.js";
import { joinKeysOf } from "../join-keys.js";
import { type Bound, fieldsOf, filtered, type Join, within } from "../logical.js";
import { type Context, failAt, pin } from "./context.js";
import { bindExplode, EXPLODES } from "./generators.js";
import { type Source, type SourceColumn, scopeOf } from "./names.js";
import type { AliasSyntax, FromSyntax, NameSyntax, QuerySyntax, SelectSyntax } from "./syntax.js";

const JOIN_TYPES: Record<string, Join["type"] | undefined> = {
  Join: "inner",
  Inner: "inner",
  CrossJoin: "inner",
  Left: "left",
  LeftOuter: "left",
};

const JOIN_HINTS: Record<string, string | undefined> = {
  Right: "Swap the sides of a LEFT JOIN.",
  RightOuter: "Swap the sides of a LEFT JOIN.",
  LeftSemi: "JOIN a subquery that selects the DISTINCT keys.",
  LeftAnti: "Use a LEFT JOIN, and keep the rows whose right key IS NULL.",
};

export function simpleName(name: NameSyntax): string {
  if (name.length > 1) throw unsupported("A database name", name, "Choose the tables with --warehouse or --table.");
  return name[0].Identifier.value;
}

/** Applies the column names of `t(a, b)`. */
export function renamed(bound: Bound, alias: AliasSyntax | undefined): Bound {
  if (!alias) return bound;
  refuseRest(alias, ["explicit", "name", "columns"]);
  for (const column of alias.columns) refuseRest(column, ["name"]);
  const names = alias.columns.map((column) => column.name.value);
  if (names.length === 0) return bound;
  if (names.length !== bound.columns.length) {
    const counts = `${bound.columns.length} columns, but ${names.length} names are given`;
    throw errorAt(alias, "COLUMN_COUNT", `${quoted(alias.name.value)} has ${counts}`);
  }
  return { ...bound, columns: bound.columns.map((column, index) => ({ ...column, name: names[index] })) };
}

async function bindTable(at: NameSyntax, context: Context): Promise<Bound> {
  const name = foldName(simpleName(at));
  const named = context.named(name);
  if (named) return named;
  const table = await context.catalog.table(name).catch((error) => failAt(at, error));
  const fields = table.columns.map((column) => context.field(column));
  const partitionFields = fields.filter((field) => table.partitionedBy?.includes(field.name));
  return {
    node: { kind: "scan", table, name, fields, partitionFields, at },
    columns: fields.map((field) => ({ name: field.name, expression: field })),
  };
}

async function bindRelation(relation: Node, context: Context): Promise<Source> {
  context.countSource(relation);
  const [tag, body] = variantOf<Node>(relation);
  const syntax = body as { alias?: AliasSyntax; name: NameSyntax; subquery: QuerySyntax; table_with_joins: FromSyntax };
  if (tag === "NestedJoin") {
    refuseRest(body, ["table_with_joins"]);
    return bindJoins(syntax.table_with_joins, context);
  }
  if (tag !== "Table" && tag !== "Derived") throw unsupported(`${keywordsOf(tag)} in FROM`, relation);
  refuseRest(body, ["alias", "name", "subquery"]);
  const bound = await (tag === "Table" ? bindTable(syntax.name, context) : context.bindQuery(syntax.subquery, context));
  const { node, columns } = renamed(bound, syntax.alias);
  const name = syntax.alias?.name.value ?? (tag === "Table" ? simpleName(syntax.name) : undefined);
  return { node, columns: columns.map((column) => ({ ...column, qualifier: name && foldName(name) })) };
}

/** A side's expressions are computed before the join: once for each of its rows, and NULL where it has no match. */
function computed(side: Source, context: Context): Source {
  const { node, columns } = pin(context, side, (expression) => expression.kind !== "column");
  return { node, columns: side.columns.map((column, index) => ({ ...column, ...columns[index] })) };
}

/** In a left join, a condition decides which rows match and drops no left row, so it cannot be a filter on top. */
function withMatchConditions(join: Join, conditions: readonly Expression[]): Join {
  const [isLeft, isRight] = [within(fieldsOf(join.left)), within(fieldsOf(join.right))];
  const keys = conditions
    .filter((condition) => !isRight(condition))
    .flatMap((condition): Join["keys"] => {
      if (isLeft(condition)) return [[condition, literal("true", "boolean")]];
      const pairs = joinKeysOf(condition, join);
      if (pairs) return pairs;
      const hint = "Its ON clause may hold equalities between the sides, and conditions on one side.";
      throw unsupported(`A LEFT JOIN on ${showExpression(condition)}`, join.at, hint);
    });
  return { ...join, keys, right: filtered(join.right, conditions.filter(isRight)) };
}

function bindUsing(names: NameSyntax[], left: Source, right: Source, context: Context): [Expression[], SourceColumn[]] {
  const shared = names.map(simpleName);
  const isShared = (column: SourceColumn): boolean => shared.some((name) => foldName(name) === foldName(column.name));
  const sidesOf = (name: string): Expression[] =>
    [left, right].map((side) => scopeOf(context, side.columns).resolve([name]).expression);
  return [
    shared.map((name, index) => located(names[index], () => call("=", sidesOf(name)))),
    [
      ...left.columns.filter(isShared),
      ...left.columns.filter((column) => !isShared(column)),
      ...right.columns.map((column) => (isShared(column) ? { ...column, isHidden: true } : column)),
    ],
  ];
}

function bindJoin(sides: [Source, Source], operator: Node, at: Node, context: Context): Source {
  const [tag, constraint] = variantOf<Node>(operator);
  const type = JOIN_TYPES[tag];
  if (!type) throw unsupported(`${keywordsOf(tag)} JOIN`, at, JOIN_HINTS[tag]);
  const [left, right] = sides.map((side) => computed(side, context));
  const taken = new Set(left.columns.map((column) => column.qualifier));
  const repeated = right.columns.find(({ qualifier }) => qualifier && taken.has(qualifier))?.qualifier;
  if (repeated) throw errorAt(at, "DUPLICATE_ALIAS", `Two tables are named ${quoted(repeated)}`, "Give one an alias.");

  const [form, detail] = variantOf<Node>(constraint);
  let columns = [...left.columns, ...right.columns];
  let conditions: Expression[] = [];
  if (form === "On") conditions = conjuncts(lowerCondition(detail, scopeOf(context, columns)));
  else if (form === "Using") [conditions, columns] = bindUsing(detail as NameSyntax[], left, right, context);
  else if (form !== "None") throw unsupported(`${keywordsOf(form)} JOIN`, at, "Name the keys with ON or USING.");
  const join: Join = { kind: "join", type, left: left.node, right: right.node, keys: [], notes: [], at };
  return { node: type === "left" ? withMatchConditions(join, conditions) : filtered(join, conditions), columns };
}

async function bindJoins(from: FromSyntax, context: Context): Promise<Source> {
  refuseRest(from, ["relation", "joins"]);
  let source = await bindRelation(from.relation, context);
  for (const join of from.joins) {
    refuseRest(join, ["relation", "join_operator"]);
    const right = await bindRelation(join.relation, context);
    source = bindJoin([source, right], join.join_operator, join.relation, context);
  }
  return source;
}

export async function bindFrom({ from, lateral_views }: SelectSyntax, context: Context): Promise<Source> {
  let source: Source = { node: { kind: "unit" }, columns: [] };
  for (const [index, item] of from.entries()) {
    const next = await bindJoins(item, context);
    source = index === 0 ? next : bindJoin([source, next], { CrossJoin: "None" }, item, context);
  }
  for (const view of lateral_views) {
    refuseRest(view, ["lateral_view", "lateral_view_name", "lateral_col_alias", "outer"]);
    const generator = functionCallOf(view.lateral_view);
    if (!generator || !EXPLODES.includes(generator.name)) {
      const hint = "It takes explode and posexplode. Call each_top_k in a SELECT list.";
      throw unsupported(`LATERAL VIEW ${generator?.name ?? "of a value"}`, view.lateral_view, hint);
    }
    const scope = scopeOf(context, source.columns);
    const args = generator.args.map((arg) => lowerExpression(arg, scope));
    const names = view.lateral_col_alias.map((alias) => alias.value);
    const { node, columns } = bindExplode(source.node, { call: generator, args, names }, context, view.outer);
    const qualifier = foldName(simpleName(view.lateral_view_name));
    source = { node, columns: [...source.columns, ...columns.map((column) => ({ ...column, qualifier }))] };
  }
  return source;
}
