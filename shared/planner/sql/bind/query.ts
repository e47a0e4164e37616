/** Whole queries: WITH, UNION and VALUES. */

import { isTextual } from "../../../engine/expression/definition.js";
import { quoted } from "../../../model/errors.js";
import { foldName } from "../../../model/names.js";
import { errorAt, keywordsOf, located, type Node, refuseRest, unsupported, variantOf } from "../../expression/ast.js";
import { commonType, conform } from "../../expression/build.js";
import { lowerExpression } from "../../expression/lower.js";
import { unify } from "../../types/common-type.js";
import type { Bound } from "../logical.js";
import type { Catalog, Context } from "./context.js";
import { renamed } from "./from.js";
import { scopeOf } from "./names.js";
import type { Tail } from "./ordering.js";
import { bindSelect, distinct, ordered } from "./select.js";
import type { QuerySyntax, SelectSyntax } from "./syntax.js";

/** A WITH query counts at each use, so a chain of them that each use the last twice is stopped early. */
const MAX_SOURCES = 2000;

interface UnionSyntax {
  op: string;
  set_quantifier: string;
  left: Node;
  right: Node;
}

/** Binds a body with the queries of a WITH clause in reach. One that nothing reads is bound too, to find its faults. */
async function withNamedQueries(
  clause: NonNullable<QuerySyntax["with"]>,
  outer: Context,
  bindRest: (context: Context) => Promise<Bound>,
): Promise<Bound> {
  if (clause.recursive) throw unsupported("WITH RECURSIVE", clause);
  refuseRest(clause, ["cte_tables"]);
  let context = outer;
  const unread = new Map<string, () => Promise<Bound>>();
  for (const table of clause.cte_tables) {
    refuseRest(table, ["alias", "query"]);
    const name = foldName(table.alias.name.value);
    if (unread.has(name)) throw errorAt(table.alias, "DUPLICATE_ALIAS", `WITH defines ${quoted(name)} twice`);
    const earlier = context;
    const bind = async (): Promise<Bound> => {
      unread.delete(name);
      return renamed(await bindQuery(table.query, earlier), table.alias);
    };
    unread.set(name, bind);
    context = { ...earlier, named: (wanted) => (wanted === name ? bind() : earlier.named(wanted)) };
  }
  const bound = await bindRest(context);
  for (const name of [...unread.keys()].reverse()) await unread.get(name)?.();
  return bound;
}

/** Columns match by place, and take the names of the first branch. */
function union(branches: readonly (Bound & { at: Node })[], context: Context): Bound {
  const [{ columns }] = branches;
  const odd = branches.find((branch) => branch.columns.length !== columns.length);
  if (odd) {
    throw errorAt(odd.at, "COLUMN_COUNT", `This has ${odd.columns.length} columns, and the first ${columns.length}`);
  }
  const unified = columns.map((_, index) =>
    unify(
      branches.map((branch) => branch.columns[index].expression),
      { keepsMissing: true },
    ),
  );
  const fields = unified.map(({ values, inferred }, index) => {
    const type = located(branches[branches.length - 1].at, () => commonType(values));
    return context.field({ name: columns[index].name, type, ...(inferred && isTextual(type) && { inferred }) });
  });
  const conformed = branches.map(({ node, at }, branch) => ({
    input: node,
    values: unified.map(({ values }, index) => located(at, () => conform(values[branch], fields[index].type))),
  }));
  return {
    node: { kind: "union", branches: conformed, fields },
    columns: fields.map((field) => ({ name: field.name, expression: field })),
  };
}

/** The branches of `a UNION ALL b UNION ALL c`, which the parser nests to the left. */
function branchesOf(syntax: UnionSyntax): Node[] {
  refuseRest(syntax, ["op", "set_quantifier", "left", "right"]);
  const { op, set_quantifier: quantifier, left, right } = syntax;
  if (op !== "Union") throw unsupported(keywordsOf(op), right);
  if (!["All", "None", "Distinct"].includes(quantifier)) throw unsupported(`UNION ${keywordsOf(quantifier)}`, right);
  const [tag, inner] = variantOf<UnionSyntax>(left);
  return tag === "SetOperation" && inner.set_quantifier === "All" ? [...branchesOf(inner), right] : [left, right];
}

async function bindUnion(syntax: UnionSyntax, tail: Tail, context: Context): Promise<Bound> {
  const nodes = branchesOf(syntax);
  // The parser gives a closing DISTRIBUTE BY, SORT BY or CLUSTER BY to the last branch, and Hive to the whole.
  const [tag, last] = variantOf<SelectSyntax>(syntax.right);
  const { distribute_by, sort_by, cluster_by } = last;
  if (tag === "Select") nodes.splice(-1, 1, { Select: { ...last, distribute_by: [], sort_by: [], cluster_by: [] } });
  const branches = [];
  for (const at of nodes) branches.push({ ...(await bindBody(at, {}, context)), at });
  const all = union(branches, context);
  const rows = syntax.set_quantifier === "All" ? all : distinct(all, context);
  return ordered(rows, { ...tail, distribute_by, sort_by, cluster_by }, context);
}

function bindValues(syntax: { rows: { content: Node[] }[] }, context: Context): Bound {
  refuseRest(syntax, ["rows", "explicit_row", "value_keyword"]);
  const scope = scopeOf(context, []);
  const branches = syntax.rows.map(({ content }) => {
    context.countSource(content);
    const columns = content.map((value, at) => ({ name: `col${at + 1}`, expression: lowerExpression(value, scope) }));
    return { node: { kind: "unit" } as const, columns, at: content };
  });
  return union(branches, context);
}

async function bindBody(body: Node, tail: Tail, context: Context): Promise<Bound> {
  const [tag, syntax] = variantOf<Node>(body);
  if (tag === "Select") return bindSelect(syntax as SelectSyntax, tail, context);
  if (tag === "Query") return ordered(await bindQuery(syntax as QuerySyntax, context), tail, context);
  if (tag === "SetOperation") return bindUnion(syntax as UnionSyntax, tail, context);
  if (tag === "Values") return ordered(bindValues(syntax as Parameters<typeof bindValues>[0], context), tail, context);
  throw unsupported(`${keywordsOf(tag)} as a query`, body);
}

async function bindQuery(query: QuerySyntax, context: Context): Promise<Bound> {
  refuseRest(query, ["with", "body", "order_by", "limit_clause"]);
  const { order_by, limit_clause } = query;
  const bindRest = (inner: Context): Promise<Bound> => bindBody(query.body, { order_by, limit_clause }, inner);
  return query.with ? withNamedQueries(query.with, context, bindRest) : bindRest(context);
}

/** Resolves a query's names and types. The context makes further fields for it. */
export async function bind(query: Node, catalog: Catalog): Promise<Bound & { context: Context }> {
  let [fields, sources] = [0, 0];
  const context: Context = {
    catalog,
    named: () => undefined,
    bindQuery,
    field: (column) => ({ ...column, kind: "column", index: fields++ }),
    countSource(at) {
      if (++sources <= MAX_SOURCES) return;
      const message = `The query has more than the limit of ${MAX_SOURCES} tables, subqueries and rows of VALUES`;
      throw errorAt(at, "TOO_LARGE", message, "Put rows in a file, or keep a step's result with CREATE TABLE AS.");
    },
  };
  return { ...(await bindQuery(query as QuerySyntax, context)), context };
}
