import type { Expression } from "../../model/expression.js";
import type { RankSpec } from "../../model/plan.js";

/** What a row's place in a ranking is computed from. */
export function keyExpressions({ group, order, distributedBy = [] }: RankSpec): Expression[] {
  return [...group, ...order.map((key) => key.expression), ...distributedBy];
}
