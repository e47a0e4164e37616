import { openTable } from "../../../shared/formats/table.js";
import { InputError } from "../../../shared/model/errors.js";
import type { OutputOptions, ReadOptions } from "../../../shared/model/options.js";
import type { Plan } from "../../../shared/model/plan.js";
import type { FileInfo, Table } from "../../../shared/model/table.js";
import { planSimilar } from "../../../shared/planner/similar.js";
import { planTop } from "../../../shared/planner/top.js";
import { confinedFiles, fromFirstRoot } from "../../../shared/runtime/data-roots.js";
import type { Request } from "./schemas.js";

async function tableAt(input: string | readonly string[], options: ReadOptions, roots: string[]): Promise<Table> {
  const files = confinedFiles({ roots });
  const found: FileInfo[][] = [];
  for (const path of [input].flat()) found.push(await files.list(fromFirstRoot(path, roots)));
  return openTable(found.flat(), options, files);
}

async function planSearch(options: NonNullable<Request["similar"]> & OutputOptions, roots: string[]): Promise<Plan> {
  const { queries, items, exclude, header, columns, encoding } = options;
  const pairOptions = { header: columns === undefined ? header : false, encoding };
  const tables = {
    queries: await tableAt(queries, options, roots),
    items: items === undefined ? undefined : await tableAt(items, options, roots),
    exclusions: exclude === undefined ? undefined : await tableAt(exclude, pairOptions, roots),
  };
  return planSimilar(tables, options);
}

/** The plan that a request holds, or for a caller with no planner of its own, the plan of its command. */
export async function planRequest({ plan, top, similar, output }: Request, roots: string[]): Promise<Plan> {
  if ([plan, top, similar].filter(Boolean).length !== 1) {
    throw new InputError("BAD_REQUEST", "Give exactly one of top, similar and plan");
  }
  if (top) return planTop(await tableAt(top.input, top, roots), { ...top, output });
  return similar ? planSearch({ ...similar, output }, roots) : (plan as unknown as Plan);
}
