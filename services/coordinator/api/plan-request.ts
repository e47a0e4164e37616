import { openTable } from "../../../shared/formats/table.js";
import { InputError } from "../../../shared/model/errors.js";
import type { OutputOptions, ReadOptions } from "../../../shared/model/options.js";
import type { Plan } from "../../../shared/model/plan.js";
import type { FileInfo, Table } from "../../../shared/model/table.js";
import { planSimilar } from "../../../shared/planner/similar.js";
import { planTop } from "../../../shared/planner/top.js";
import { confinedFiles, fromFirstRoot } from "../../../shared/runtime/data-roots.js";
import type { Destination } from "../../../shared/runtime/destinations.js";
import { checkUnread } from "../../../shared/runtime/destinations.js";
import type { Request } from "./schemas.js";

/** Opens the tables of one request. */
function tableOpener(roots: string[], destinations: readonly Destination[]) {
  const files = confinedFiles({ roots });
  return async (input: string | readonly string[], options: ReadOptions): Promise<Table> => {
    const found: FileInfo[][] = [];
    for (const path of [input].flat().map((given) => fromFirstRoot(given, roots))) {
      found.push(await files.list(path));
      await checkUnread(destinations, path, found.at(-1));
    }
    return openTable(found.flat(), options, files);
  };
}

async function planSearch(
  options: NonNullable<Request["similar"]> & OutputOptions,
  tableAt: ReturnType<typeof tableOpener>,
): Promise<Plan> {
  const { queries, items, exclude, header, columns, encoding } = options;
  const pairOptions = { header: columns === undefined ? header : false, encoding };
  const tables = {
    queries: await tableAt(queries, options),
    items: items === undefined ? undefined : await tableAt(items, options),
    exclusions: exclude === undefined ? undefined : await tableAt(exclude, pairOptions),
  };
  return planSimilar(tables, options);
}

/** The plan that a request holds, or for a caller with no planner of its own, the plan of its command. */
export async function planRequest(
  { plan, top, similar, output }: Request,
  roots: string[],
  destinations: readonly Destination[],
): Promise<Plan> {
  if ([plan, top, similar].filter(Boolean).length !== 1) {
    throw new InputError("BAD_REQUEST", "Give exactly one of top, similar and plan");
  }
  const tableAt = tableOpener(roots, destinations);
  if (top) return planTop(await tableAt(top.input, top), { ...top, output });
  if (similar) return planSearch({ ...similar, output }, tableAt);
  const given = plan as unknown as Plan;
  for (const { files } of given.tables) if (files.length > 0) await checkUnread(destinations, files[0].path, files);
  return given;
}
