/**
 * Plans GROUP BY and `--per`. While expressions are lowered, an aggregate is an ordinary call. A Grouping then lifts each
 * expression onto the aggregate's output, and collects the calls that it meets on the way.
 */
import { InputError, quoted } from "../model/errors.js";
import {
  type Call,
  columnsOf,
  type Expression,
  type NamedExpression,
  rewrite,
  sameExpression,
  subexpressions,
} from "../model/expression.js";
import type { Stage } from "../model/plan.js";
import { type AggregateCall, type AggregateSpec, isDistinctCall } from "../model/relational.js";
import { isAggregateName, planAggregateCall, type WrittenCall } from "./aggregate-calls.js";
import { unsupported } from "./expression/ast.js";
import { lowerExpression } from "./expression/lower.js";
import type { NameScope } from "./expression/scope.js";
import type { PlanBuilder, Relation } from "./plan-builder.js";

export { isAggregateName };

const DISTINCT = "_distinct";

function writtenCall(expression: Expression): WrittenCall | undefined {
  if (expression.kind !== "call" || expression.isUser) return undefined;
  const isDistinct = expression.name.endsWith(DISTINCT);
  const name = isDistinct ? expression.name.slice(0, -DISTINCT.length) : expression.name;
  return isAggregateName(name) ? { name, args: expression.args, isDistinct } : undefined;
}

export const hasAggregate = (expression: Expression): boolean => subexpressions(expression).some(writtenCall);

export function aggregateExpression(call: WrittenCall): Call {
  const { label, type } = planAggregateCall(call);
  if (call.args.some(hasAggregate)) throw new InputError("MISPLACED_AGGREGATE", `${label} holds another aggregate`);
  return { kind: "call", name: call.name + (call.isDistinct ? DISTINCT : ""), args: call.args, type };
}

/** The names of `inner`, and calls of aggregate functions over them. */
export function aggregateScope(inner: NameScope): NameScope {
  return {
    resolve: (parts) => inner.resolve(parts),
    isUserFunction: (name) => inner.isUserFunction?.(name) ?? false,
    intercept(node, call) {
      const known = inner.intercept?.(node, call);
      if (known || !call || call.over !== undefined || !isAggregateName(call.name)) return known;
      if (call.isStar && call.name !== "count") throw unsupported(`* in ${call.name}()`, node);
      const args = call.args.map((arg) => lowerExpression(arg, inner));
      return aggregateExpression({ name: call.name, args, isDistinct: call.isDistinct });
    },
  };
}

export class Grouping {
  readonly calls: AggregateCall[] = [];
  private readonly lifted: Expression[] = [];

  /** `hint` is the remedy for a column that is neither grouped nor aggregated. */
  constructor(
    readonly group: NamedExpression[],
    private readonly hint = "Add it to GROUP BY, or put it in an aggregate such as min or max_by.",
  ) {
    if (group.some(({ expression }) => hasAggregate(expression))) {
      throw new InputError("MISPLACED_AGGREGATE", "Rows cannot be grouped by an aggregate");
    }
  }

  /** The same value, from the aggregate's output instead of its input. */
  lift(expression: Expression): Expression {
    const { group, calls, lifted } = this;
    return rewrite(expression, (node) => {
      const { type } = node;
      const grouped = group.findIndex((item) => sameExpression(item.expression, node));
      if (grouped >= 0) return { kind: "column", index: grouped, name: group[grouped].name, type };
      if (node.kind === "column") {
        const message = `The column ${quoted(node.name)} has no single value in a group`;
        throw new InputError("NOT_GROUPED", message, { hint: this.hint });
      }
      const call = writtenCall(node);
      if (!call) return undefined;
      let place = lifted.findIndex((other) => sameExpression(other, node));
      if (place < 0) {
        place = lifted.push(node) - 1;
        calls.push(planAggregateCall(call));
      }
      return { kind: "column", index: group.length + place, name: calls[place].label, type };
    });
  }
}

/** One row for each group: its values, then the aggregates'. With no group, one row, even if the input has none. */
export function aggregate(
  builder: PlanBuilder,
  { inputs }: Relation,
  group: readonly NamedExpression[],
  calls: readonly AggregateCall[],
): Relation {
  const operator: AggregateSpec = { kind: "aggregate", group: group.map((item) => item.expression), calls: [...calls] };
  const columns = [...columnsOf(group), ...calls.map(({ label, type }) => ({ name: label, type }))];
  const stage: Stage = { name: "aggregate", inputs, operator, partitioning: { kind: "hash" }, columns };
  if (!calls.some(isDistinctCall)) return builder.add(stage);
  const notes = ["Each group's distinct values are spread over all reducers by their hash, so no key is hot"];
  const first = builder.add({
    ...stage,
    name: "distinct",
    operator: { ...operator, half: "first" },
    columns: [],
    notes,
  });
  return builder.add({ ...stage, inputs: first.inputs, operator: { ...operator, half: "second" } });
}
