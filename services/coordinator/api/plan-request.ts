import { openTable } from "../../../shared/formats/table.js";
import { InputError } from "../../../shared/model/errors.js";
import type { ReadOptions } from "../../../shared/model/options.js";
import type { Plan } from "../../../shared/model/plan.js";
import type { FileInfo, Table } from "../../../shared/model/table.js";
import { planTop } from "../../../shared/planner/top.js";
import { confinedFiles, fromFirstRoot } from "../../../shared/runtime/data-roots.js";
import type { Request } from "./schemas.js";

async function tableAt(input: string | readonly string[], options: ReadOptions, roots: string[]): Promise<Table> {
  const files = confinedFiles({ roots });
  const found: FileInfo[][] = [];
  for (const path of [input].flat()) found.push(await files.list(fromFirstRoot(path, roots)));
  return openTable(found.flat(), options, files);
}

/** The plan that a request holds, or for a caller with no planner of its own, the plan of its command. */
export async function planRequest({ plan, top, output }: Request, roots: string[]): Promise<Plan> {
  if ([plan, top].filter(Boolean).length !== 1) {
    throw new InputError("BAD_REQUEST", "Give exactly one of top and plan");
  }
  if (top) return planTop(await tableAt(top.input, top, roots), { ...top, output });
  return plan as unknown as Plan;
}
