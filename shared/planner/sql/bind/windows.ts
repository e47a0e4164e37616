/**
 * Ranking functions. While a SELECT is lowered, each is held as a call whose arguments are its keys, so that GROUP BY
 * rewrites them as it does any expression. `extractWindows` then makes a node of each.
 */
import { quoted } from "../../../model/errors.js";
import { type Call, type Expression, isCall, literal, subexpressions } from "../../../model/expression.js";
import { foldName } from "../../../model/names.js";
import type { Ties } from "../../../model/options.js";
import { errorAt, type Ident, type Node, refuseRest, unsupported, variantOf } from "../../expression/ast.js";
import { call } from "../../expression/build.js";
import { lowerExpression } from "../../expression/lower.js";
import type { NameScope } from "../../expression/scope.js";
import { type Definition, inTermsOf, type Logical, ranked, withoutRepeats } from "../logical.js";
import { type Context, define } from "./context.js";
import { sortKeyOf } from "./ordering.js";
import type { SelectSyntax, WindowSyntax } from "./syntax.js";

export const RANKINGS = ["row_number", "rank", "dense_rank"];
const OVER = " over";
const STATEFUL_KEYS = "count by";

const held = (name: string, args: Expression[]): Call => ({ kind: "call", name, args, type: "bigint" });

const isWindow = (expression: Expression): expression is Call =>
  expression.kind === "call" && expression.name.endsWith(OVER);

export const hasWindow = (expression: Expression): boolean => subexpressions(expression).some(isWindow);

/** Whether it has a rank that is written with OVER, and so is not one of the stateful functions. */
export const hasOverClause = (expression: Expression): boolean =>
  subexpressions(expression).some((part) => isWindow(part) && !isCall(part.args[0], STATEFUL_KEYS));

function windowOf(over: Node, named: SelectSyntax["named_window"]): WindowSyntax {
  const [tag, body] = variantOf<Node>(over);
  if (tag === "WindowSpec") {
    refuseRest(body, ["partition_by", "order_by"]);
    return body as WindowSyntax;
  }
  const name = (body as Ident).value;
  const index = named.findIndex(([own]) => foldName(own.value) === foldName(name));
  if (index >= 0) return windowOf(named[index][1], named.slice(0, index));
  throw errorAt(over, "UNKNOWN_WINDOW", `There is no window ${quoted(name)}`, "Define it in a WINDOW clause.");
}

/** The scope, with ranking functions. Their keys are lowered in `keyScope`. */
export function windowScope(inner: NameScope, keyScope: NameScope, named: SelectSyntax["named_window"]): NameScope {
  const lower = (node: Node): Expression => lowerExpression(node, keyScope);
  return {
    ...inner,
    intercept(node, found) {
      if (!found || !(found.over || RANKINGS.includes(found.name))) return inner.intercept?.(node, found);
      const { name, args, over } = found;
      if (!RANKINGS.includes(name)) throw unsupported(`${name} over a window`, node, `Use ${RANKINGS.join(", ")}.`);
      if (found.isDistinct || found.isStar || (over ? args.length > 0 : args.length === 0 || name === "dense_rank")) {
        throw errorAt(node, "BAD_ARGUMENTS", `${name} is written ${name}() OVER (PARTITION BY ... ORDER BY ...)`);
      }
      if (!over) {
        // The stateful functions from before Hive had windows: they count a key's rows in the order in which they come.
        const count = held(`row_number${OVER}`, [held(STATEFUL_KEYS, args.map(lower))]);
        return name === "rank" ? call("-", [count, literal("1", "bigint")]) : count;
      }
      const { partition_by, order_by } = windowOf(over, named);
      const keys = order_by.map((syntax) => sortKeyOf(syntax, lower));
      return held(name + OVER, [
        held("partition by", partition_by.map(lower)),
        ...keys.map((key) =>
          held(`${key.descending ? "desc" : "asc"}${key.nullsFirst ? " nulls first" : ""}`, [key.expression]),
        ),
      ]);
    },
  };
}

/** Ranks the node for each window in the expressions. `refer` rewrites an expression to use those ranks. */
export function extractWindows(
  input: Logical,
  expressions: readonly Expression[],
  context: Context,
): { node: Logical; refer(expression: Expression): Expression } {
  const windows = withoutRepeats(expressions.flatMap((expression) => subexpressions(expression)).filter(isWindow));
  const definitions: Definition[] = [];
  let node = input;
  for (const window of windows) {
    const ties = window.name.slice(0, -OVER.length) as Ties;
    const [partition, ...keys] = window.args as Call[];
    const order = keys.map(({ name, args: [expression] }) => ({
      expression,
      descending: name.startsWith("desc"),
      nullsFirst: name.endsWith("first"),
    }));
    definitions.push(define(context, { name: ties, expression: window }));
    node = ranked(node, { group: partition.args, order, ties, field: definitions[definitions.length - 1].field });
  }
  return { node, refer: (expression) => inTermsOf(expression, definitions) };
}
