import { InputError } from "../model/errors.js";
import { allColumns, type SortKey } from "../model/expression.js";
import { nameList } from "../model/names.js";
import { TIES, type TopOptions } from "../model/options.js";
import type { Plan } from "../model/plan.js";
import { checkChoice, checkK } from "../model/quantities.js";
import type { Table } from "../model/table.js";
import type { Column } from "../model/types.js";
import { namedColumn, parseOrder, parseSelect } from "./clauses.js";
import { PlanBuilder } from "./plan-builder.js";

async function orderOf({ score, order }: TopOptions, columns: readonly Column[]): Promise<SortKey[]> {
  if (order !== undefined && score === undefined) return parseOrder(order, columns);
  if (score === undefined || order !== undefined) {
    throw new InputError("BAD_OPTION", "Give either --score or --order", {
      hint: "For example: --score clicks, or --order 'day desc, name'.",
    });
  }
  const [{ expression }] = await parseSelect([score], columns);
  return [{ expression, descending: true, nullsFirst: false, quantity: true }];
}

export async function planTop(table: Table, options: TopOptions): Promise<Plan> {
  if (options.all && options.k !== undefined) throw new InputError("BAD_OPTION", "Give either -k or --all, not both");
  const builder = new PlanBuilder();
  const { columns } = table;
  const ranked = builder.rank(builder.scan(table), {
    group: nameList(options.by).map((name) => namedColumn(columns, name).expression),
    order: await orderOf(options, columns),
    k: options.all ? undefined : checkK(options.k),
    ties: checkChoice("--ties", options.ties ?? "row_number", TIES),
    rankName: "rank",
    values: options.select === undefined ? allColumns(columns) : await parseSelect(options.select, columns),
  });
  return builder.finish(ranked, options);
}
