import type { Expression } from "./expression.js";
import type { Input, JobOptions, List } from "./options.js";
import type { RunPiece } from "./task.js";
import { type DataType, isNested, isNumeric } from "./types.js";

export const METRICS = ["cosine", "angular", "dot", "euclid", "manhattan", "jaccard", "hamming"] as const;
export type Metric = (typeof METRICS)[number];

export const TOKENS = ["words", "trigrams"] as const;
type Tokens = (typeof TOKENS)[number];

export const MAX_DIMENSION = 65_536;
/** Up to this, no sum of squares overflows. */
export const MAX_MAGNITUDE = 1e150;

export interface SimilarOptions extends JobOptions {
  /** Dense vectors: a list column, several numeric columns, or a range such as `c1..c128`. */
  vector?: List;
  /** Sparse vectors: a column of `name:weight` lists. */
  features?: string;
  /** A column of text, compared by TF-IDF. */
  text?: string;
  /** What `text` is cut into. By default, words. */
  tokens?: Tokens;
  /** The column that names a row. By default, its number from 0. */
  id?: string;
  /** The items' id column, where it is not `id`. */
  itemId?: string;
  /** By default, cosine. */
  metric?: Metric;
  /** Neighbours per query, 10 by default. Negative for the farthest. */
  k?: number;
  /** `EXPR [as NAME], ...` over the item's columns. */
  select?: List;
  /** The least similarity, or the greatest distance, that counts. */
  threshold?: number;
  /** Compares only rows that are equal in these columns. */
  block?: List;
  /** Pairs to leave out: a query id and an item id in the first two columns. */
  exclude?: Input;
}

/** What a score is. */
export interface Measure {
  metric: Metric;
  /** A similarity as the distance 1 − s, or a distance as the similarity 1 / (1 + d). */
  isInverted?: boolean;
}

export const isDistance = ({ metric, isInverted = false }: Measure): boolean =>
  (metric === "euclid" || metric === "manhattan" || metric === "hamming") !== isInverted;

/** How a cell becomes a vector. `names` takes each element of a list whole, as a member of a set. */
export type VectorForm = "dense" | "features" | "names" | Tokens;

export const isText = (form: VectorForm): form is Tokens => form === "words" || form === "trigrams";

/** In SQL, a list of numbers is a dense vector, and anything else holds features. */
export const holdsNumbers = (type: DataType): boolean =>
  isNested(type) && type.kind === "list" && isNumeric(type.element);

/** Parses and checks one side's rows, once, into the binary records that tiles are made of. */
export interface PrepareSpec {
  kind: "similar";
  phase: "prepare";
  form: VectorForm;
  /** One cell that holds the vector, or one for each component. */
  vector: Expression[];
  /** Whether a NULL dense vector is one whose scores are NULL, as in SQL, and not a bad row. */
  ranksNulls?: boolean;
  id?: Expression;
  /** An id that is shown is stored as a CSV cell, and one that is only compared as its text. */
  showsId?: boolean;
  values: Expression[];
  block: Expression[];
  /** For queries: the stage of the items, which set the dimension and the document frequencies. */
  itemStage?: number;
}

/** Searches tiles. Its inputs are the prepared queries, the prepared items and, if there are any, the excluded pairs. */
export interface SearchSpec {
  kind: "similar";
  phase: "search";
  form: VectorForm;
  measure: Measure;
  limit: number;
  highestFirst: boolean;
  threshold?: number;
  isSelfJoin: boolean;
  /** Keeps only the pairs whose ids differ as text. */
  unequalIds?: boolean;
  /** Whether the excluded pairs name ids by value, so that `7.0` is `7`. */
  idsAreNumbers?: boolean;
  isBlocked: boolean;
  /** What follows the rank and the score in a row. */
  cells: [side: "query" | "item", part: "ids" | "values"][];
}

const MAX_POINT_DIMENSION = 8;

/** Whether the vectors are so short that a k-d tree leads each query to a small share of the items. */
export function arePoints({ form, measure, highestFirst }: SearchSpec, dimension: number): boolean {
  if (form !== "dense" || dimension > MAX_POINT_DIMENSION) return false;
  if (measure.metric === "manhattan") return highestFirst !== isDistance(measure);
  return measure.metric !== "jaccard" && measure.metric !== "hamming";
}

export type SimilarSpec = PrepareSpec | SearchSpec;

/** The partitions that tell a preparing task's runs apart. */
export const RECORDS = 0;
export const FREQUENCIES = 1;

/** Dense queries that are so few that the tasks which prepare the items can score them too. */
export interface FewQueries {
  spec: SearchSpec;
  pieces: RecordPiece[];
  dimension: number;
}

/** What a preparing task is given. */
export interface Preparing {
  /** That of the first item, for a task that runs again to find the rows with another. */
  dimension?: number;
  queries?: FewQueries;
}

/** What a preparing task reports. */
export interface Prepared {
  /** The row numbers that it used, which bad vectors take too. */
  rows: number;
  /** The dimension of its first dense vector, and of the first that differs, if one does. */
  dimensions: number[];
}

/** Prepared records, whose own row numbers count from `firstRow`. */
export interface RecordPiece extends RunPiece {
  firstRow: number;
  /** Whether the job reads these blocks only this once. */
  isLastUse?: boolean;
}

/** What a searching task is given. */
export interface Tile {
  queries: RecordPiece[];
  items: RecordPiece[];
  /** Equal for the tasks that have the same items. */
  itemTile: number;
  /** Estimates of the rows in `queries` and in `items`. */
  rows: [queries: number, items: number];
  dimension: number;
  /** For text: the number of all items, and each preparing task's count of the items that hold each token. */
  documents: number;
  frequencies: RunPiece[];
  exclusions: RunPiece[];
}
