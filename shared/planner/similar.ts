import { InputError, quoted } from "../model/errors.js";
import { columnReference, columnsOf, type Expression, inferredOf, type NamedExpression } from "../model/expression.js";
import { findColumn, foldName, nameList } from "../model/names.js";
import type { List } from "../model/options.js";
import type { Plan } from "../model/plan.js";
import { badOption, checkChoice, checkK } from "../model/quantities.js";
import {
  isDistance,
  MAX_DIMENSION,
  METRICS,
  type Measure,
  type SearchSpec,
  type SimilarOptions,
  TOKENS,
  type VectorForm,
} from "../model/similar.js";
import type { Table } from "../model/table.js";
import type { Column } from "../model/types.js";
import { isNumeric } from "../model/types.js";
import { namedColumn, parseSelect } from "./clauses.js";
import { columnScope } from "./expression/scope.js";
import { PlanBuilder, project, type Relation } from "./plan-builder.js";
import { comparableText } from "./types/comparisons.js";
import { isUniform, read } from "./types/views.js";

/** Queries or items. The expressions are over the relation's columns. */
export interface SearchSide {
  relation: Relation;
  /** One cell that holds the vector, or one for each component. */
  vector: Expression[];
  values: NamedExpression[];
  id?: Expression;
  block?: Expression[];
}

export interface Search {
  queries: SearchSide;
  /** The very object that is `queries` makes a self join, where `values` are the item's only. */
  items: SearchSide;
  form: VectorForm;
  measure: Measure;
  /** Positive for the highest scores and negative for the lowest, whether they are similarities or distances. */
  k: number;
  threshold?: number;
  /** Two columns: a query's id and an item's. */
  exclusions?: Relation;
  /** Whether the exclusions name ids by value, so that `7.0` is `7`. */
  idsAreNumbers?: boolean;
  /** Keeps only the pairs whose ids differ as text. */
  excludesEqualIds?: boolean;
  /** Gives the pairs of a NULL dense vector a NULL score, which ranks last. */
  ranksNulls?: boolean;
  /** Puts each side's id, or else its row number, before its values. */
  showsIds?: boolean;
}

function prepare(builder: PlanBuilder, side: SearchSide, search: Search, itemStage?: number): Relation {
  const { relation, vector, id, block = [] } = side;
  const { form, ranksNulls, showsIds: showsId } = search;
  const values = side.values.map((value) => value.expression);
  return builder.add({
    name: itemStage === undefined ? "prepare items" : "prepare queries",
    inputs: relation.inputs,
    operator: { kind: "similar", phase: "prepare", form, vector, ranksNulls, id, showsId, values, block, itemStage },
    partitioning: { kind: "none" },
    columns: [],
  });
}

/**
 * The best k items for each query row, without forming the pairs. The columns are `rank`, `score`, the query's values
 * and the item's. Rows are in the order of the queries' positions, then of rank; ties go to the earlier item.
 */
export function searchSimilar(builder: PlanBuilder, search: Search): Relation {
  const { queries, items, form, measure, k, threshold, exclusions } = search;
  const isSelfJoin = queries === items;
  const preparedItems = prepare(builder, items, search);
  const preparedQueries = isSelfJoin
    ? preparedItems
    : prepare(builder, queries, search, builder.materialize(preparedItems));
  const inputs = [...preparedQueries.inputs, ...preparedItems.inputs];
  if (exclusions) inputs.push({ source: { stage: builder.materialize(exclusions) }, columns: [], steps: [] });

  const cells: SearchSpec["cells"] = [];
  const columns: Column[] = [
    { name: "rank", type: "bigint" },
    { name: "score", type: "double" },
  ];
  for (const name of ["query", "item"] as const) {
    const { id, values } = name === "query" ? queries : items;
    if (search.showsIds) {
      cells.push([name, "ids"]);
      columns.push({ name: `${name}_id`, type: id?.type ?? "bigint" });
    }
    if (values.length === 0 || (isSelfJoin && name === "query")) continue;
    cells.push([name, "values"]);
    columns.push(...columnsOf(values));
  }

  const highestFirst = k > 0;
  const end = highestFirst === isDistance(measure) ? "farthest" : "nearest";
  return builder.add({
    name: "similarity search",
    inputs,
    operator: {
      kind: "similar",
      phase: "search",
      form,
      measure,
      limit: Math.abs(k),
      highestFirst,
      threshold,
      isSelfJoin,
      unequalIds: search.excludesEqualIds,
      idsAreNumbers: search.idsAreNumbers,
      isBlocked: Boolean(items.block?.length),
      cells,
    },
    partitioning: { kind: "hash" },
    columns,
    notes: [`Tiled search for each query's ${Math.abs(k)} ${end} items by ${measure.metric}`],
  });
}

/** The option that says where the vectors are. Files that hold nothing but vectors need none. */
function vectorOption(table: Table, options: SimilarOptions): { form: VectorForm; columns: List } {
  const { vector, features, text, tokens } = options;
  if (tokens !== undefined && text === undefined) throw new InputError("BAD_OPTION", "--tokens needs --text");
  const given = [vector, features, text].filter((option) => option !== undefined).length;
  if (given === 1) {
    if (text !== undefined) return { form: checkChoice("--tokens", tokens ?? "words", TOKENS), columns: [text] };
    return features === undefined
      ? { form: "dense", columns: vector as List }
      : { form: "features", columns: [features] };
  }
  const isAll = (...formats: string[]): boolean => table.files.every((file) => formats.includes(file.format));
  if (given === 0 && isAll("npy", "fvecs")) return { form: "dense", columns: ["vector"] };
  if (given === 0 && isAll("libsvm")) return { form: "features", columns: ["features"] };
  throw new InputError("BAD_OPTION", "Give one of --vector, --features and --text", {
    hint: "For example: --vector embedding, --vector c1..c128, --features tags or --text name.",
  });
}

/** The columns that a name, or a range such as `c1..c128`, stands for. */
function columnRange(columns: readonly Column[], name: string): Expression[] {
  const names = columns.map((column) => column.name);
  const ends = names.some((own) => foldName(own) === foldName(name)) ? [name] : name.split("..");
  const [first, last = first] = ends.map((end) => findColumn(names, end));
  if (last < first || ends.length > 2) throw badOption("--vector", name, "a range from an earlier column to a later");
  return columns.slice(first, last + 1).map((_, place) => columnReference(columns, first + place));
}

function sideOf(relation: Relation, vector: List, id: string | undefined, block: List | undefined): SearchSide {
  const { columns } = relation;
  const column = (name: string): Expression => namedColumn(columns, name).expression;
  const cells = nameList(vector).flatMap((name) => columnRange(columns, name));
  if (cells.length === 0 || cells.length > MAX_DIMENSION)
    throw badOption("--vector", vector, `1 to ${MAX_DIMENSION} columns`);
  return {
    relation,
    vector: cells,
    values: [],
    id: id === undefined ? undefined : column(id),
    block: nameList(block).map(column),
  };
}

function isNumberId({ id }: SearchSide): boolean {
  const inferred = id && inferredOf(id);
  return inferred ? isUniform(inferred) && inferred.kind === "number" : !id || isNumeric(id.type);
}

/** How the pairs match follows from the types of the sides' ids, which their READ calls put on record. */
function pairsOf(relation: Relation, sides: SearchSide[]): Relation {
  const { columns } = relation;
  if (columns.length < 2) {
    throw new InputError("BAD_OPTION", `--exclude has only the column ${quoted(columns[0].name)}`, {
      hint: "Its first two columns must be a query's id and an item's.",
    });
  }
  const pair = columns.slice(0, 2).map(({ name }, index) => {
    const { id } = sides[index];
    const sources = (id && inferredOf(id)?.sources) ?? [];
    return { name, expression: read(columnReference(columns, index), columns[index].type, { uses: ["key"], sources }) };
  });
  return project(relation, pair);
}

export async function planSimilar(
  tables: { queries: Table; items?: Table; exclusions?: Table },
  options: SimilarOptions,
  nowMs = Date.now(),
): Promise<Plan> {
  const { id, itemId, block, threshold, select } = options;
  if (threshold !== undefined && !Number.isFinite(threshold)) throw badOption("--threshold", threshold, "a number");
  if (itemId !== undefined && !tables.items) throw new InputError("BAD_OPTION", "--item-id needs a second input");
  const stored = [tables.queries, tables.items].filter((table): table is Table => Boolean(table?.files.length));
  const { form, columns } = vectorOption(stored[0] ?? tables.queries, options);
  if (stored.some((table) => vectorOption(table, options).form !== form)) {
    throw new InputError("BAD_OPTION", "One input holds dense vectors and the other sparse ones");
  }
  const builder = new PlanBuilder();
  const queries = sideOf(builder.scan(tables.queries), columns, id, block);
  const items = tables.items ? sideOf(builder.scan(tables.items), columns, itemId ?? id, block) : queries;
  const { columns: itemColumns } = items.relation;
  if (select !== undefined) items.values = await parseSelect(select, itemColumns, columnScope(itemColumns, nowMs));
  const blocks = (queries.block ?? []).map((key, place) => comparableText([key, items.block?.[place] ?? key]));
  [queries.block, items.block] = [blocks.map(([key]) => key), blocks.map(([, key]) => key)];
  const measure = { metric: checkChoice("--metric", options.metric ?? "cosine", METRICS) };
  const found = searchSimilar(builder, {
    queries,
    items,
    form,
    measure,
    k: checkK(options.k) * (isDistance(measure) ? -1 : 1),
    threshold,
    exclusions: tables.exclusions && pairsOf(builder.scan(tables.exclusions), [queries, items]),
    idsAreNumbers: tables.exclusions && [queries, items].every(isNumberId),
    showsIds: true,
  });
  return builder.finish(found, options);
}
