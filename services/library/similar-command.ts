import { InputError } from "../../shared/model/errors.js";
import { nameList } from "../../shared/model/names.js";
import type { Input } from "../../shared/model/options.js";
import type { SimilarOptions } from "../../shared/model/similar.js";
import type { Table } from "../../shared/model/table.js";
import { planningOf } from "../../shared/planner/request.js";
import { storage } from "../../shared/runtime/storage/storage.js";
import type { Command, Session } from "./session.js";

const isList = (value: unknown): boolean => Array.isArray(value) || ArrayBuffer.isView(value);

const isListOfLists = (input: Input | undefined): input is ArrayLike<unknown>[] =>
  Array.isArray(input) && input.length > 0 && input.every(isList);

/** Undefined for an input that is too empty to have columns. */
const unlessEmpty = (opening: Promise<Table>): Promise<Table | undefined> =>
  opening.catch((error) => {
    if (error instanceof InputError && /^(EMPTY_INPUT|NO_ROWS)$/.test(error.code)) return undefined;
    throw error;
  });

/**
 * The first line of delimited text is read as a pair, since a header of words matches no ids and so does no harm. Only
 * `0,1` is in doubt: it is a likely pair, and also the header that pandas gives to unnamed columns.
 */
async function openPairs(
  session: Session,
  pairs: Input,
  { header, columns, encoding }: SimilarOptions,
): Promise<Table> {
  const open = session.open.bind(session);
  if (isListOfLists(pairs)) return open(pairs, { columns: ["query_id", "item_id"] });
  if (header !== false && columns === undefined) {
    const table = await open(pairs, { encoding, header: true });
    const delimited = table.files.filter(({ format }) => format === "csv" || format === "tsv");
    if (delimited.length === 0) return table;
    const doubtful = delimited.find(({ names }) => names[0] === "0" && names[1] === "1");
    if (doubtful) {
      throw new InputError("AMBIGUOUS_HEADER", `${doubtful.label}:1: "0,1" could be a header or a pair to exclude`, {
        hint: "Start the file with a header of words, such as query_id,item_id.",
      });
    }
  }
  return open(pairs, { header: false, encoding });
}

export const similarCommand = (queries: Input, items: Input | undefined, given: SimilarOptions): Command =>
  async function* (session) {
    // An array of arrays is a matrix, like a .npy file, unless `columns` makes its values cells.
    const isMatrix = (input: Input | undefined): input is ArrayLike<unknown>[] =>
      nameList(given.columns).length === 0 && isListOfLists(input);
    const inputs = [queries, items].map((input) => (isMatrix(input) ? input.map((vector) => ({ vector })) : input));
    const options = [queries, items].some(isMatrix) ? { ...given, vector: given.vector ?? "vector" } : given;
    const { exclude } = options;
    const sides: (Table | undefined)[] = [];
    for (const input of inputs) sides.push(input === undefined ? undefined : await unlessEmpty(session.open(input)));
    // An empty side borrows the other's columns. If there is no other, opening it again says what is wrong.
    const known = sides[0] ?? sides[1] ?? (await session.open(queries));
    const none = { columns: known.columns, files: [] };
    const tables = {
      queries: sides[0] ?? none,
      items: items === undefined ? undefined : (sides[1] ?? none),
      exclusions: exclude === undefined ? undefined : await unlessEmpty(openPairs(session, exclude, options)),
    };
    const request = { command: "similar", options, nowMs: Date.now() } as const;
    yield session.plan(planningOf(request, tables, storage), request);
  };
