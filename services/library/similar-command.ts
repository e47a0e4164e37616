import { InputError } from "../../shared/model/errors.js";
import { nameList } from "../../shared/model/names.js";
import type { Input, ReadOptions } from "../../shared/model/options.js";
import type { SimilarOptions } from "../../shared/model/similar.js";
import type { Table } from "../../shared/model/table.js";
import type { Command } from "./session.js";

const isList = (value: unknown): boolean => Array.isArray(value) || ArrayBuffer.isView(value);

const isListOfLists = (input: Input | undefined): input is ArrayLike<unknown>[] =>
  Array.isArray(input) && input.length > 0 && input.every(isList);

/** Undefined for an input that is too empty to have columns. */
const unlessEmpty = (opening: Promise<Table>): Promise<Table | undefined> =>
  opening.catch((error) => {
    if (error instanceof InputError && /^(EMPTY_INPUT|NO_ROWS)$/.test(error.code)) return undefined;
    throw error;
  });

/** Options that describe the vectors' columns cannot describe the pairs too. Only the lack of a header carries over. */
function pairOptions({ exclude, header, columns, encoding }: SimilarOptions): ReadOptions {
  if (isListOfLists(exclude)) return { columns: ["query_id", "item_id"] };
  return { header: columns === undefined ? header : false, encoding };
}

export const similarCommand = (queries: Input, items: Input | undefined, given: SimilarOptions): Command =>
  async function* (session) {
    const { planSimilar } = await import("../../shared/planner/similar.js");
    // An array of arrays is a matrix, like a .npy file, unless `columns` makes its values cells.
    const isMatrix = (input: Input | undefined): input is ArrayLike<unknown>[] =>
      nameList(given.columns).length === 0 && isListOfLists(input);
    const inputs = [queries, items].map((input) => (isMatrix(input) ? input.map((vector) => ({ vector })) : input));
    const options = [queries, items].some(isMatrix) ? { ...given, vector: given.vector ?? "vector" } : given;
    const { exclude } = options;
    yield session.plan(async (open) => {
      const sides: (Table | undefined)[] = [];
      for (const input of inputs) sides.push(input === undefined ? undefined : await unlessEmpty(open(input)));
      // An empty side borrows the other's columns. If there is no other, opening it again says what is wrong.
      const known = sides[0] ?? sides[1] ?? (await open(queries));
      const none = { columns: known.columns, files: [] };
      const tables = {
        queries: sides[0] ?? none,
        items: items === undefined ? undefined : (sides[1] ?? none),
        exclusions: exclude === undefined ? undefined : await unlessEmpty(open(exclude, pairOptions(options))),
      };
      return planSimilar(tables, options);
    });
  };
