/**
 * Each query's best items so far. Only exact scores decide them.
 *
 * Screens reason about a pair's *gain*, which rises as the pair gets nearer: the cosine (also for angular), the dot
 * product, the Jaccard ratio, −d²/2 for euclid, and −d for the other distances. For the farthest items it is negated.
 * A query's *floor* is a gain below which no item can be among its best. A screen may drop a pair only if it has proved
 * the gain to be below the floor; every other pair comes to `offer` with its float64 score.
 */
import { intAt, setInt } from "../core/bytes";
import { cos } from "./host";
import { MetricCode } from "./layout";
import { Row, rowAt, setDouble } from "./row";

/** Covers the rounding of a float64 sum of millions of terms, as a share of the sum of their magnitudes. */
export const SUM_ERROR: f64 = 1e-9;

/** That of a pair with a NULL vector, which comes last in either direction. */
const NULL_MERIT: f64 = -Infinity;

@unmanaged
export class Search {
  metric: MetricCode;
  /** A dense vector's padded length, or 0 for sparse vectors. */
  length: i32;
  /** 1 for the nearest items, and -1 for the farthest. */
  direction: f64;
  /** 1 if the score is a similarity, and -1 if it is a distance. Times the score, it gives the nearness. */
  sense: f64;
  leastNearness: f64;
  pairsScored: f64;
  /** The dense pairs that their sketches could not rule out. */
  pairsSifted: f64;
  limit: i32;
  items: usize;
  /** For each sparse feature, the current query's weight and a flag. Both are clear between queries. */
  weights: usize;
  flags: usize;
  /** Only keeps the reads that warm the cache from being optimised away. */
  touched: i32;
  isInverted: bool;
  isSelfJoin: bool;

  private constructor() {}
}

@unmanaged
export class Query {
  floor: f64;
  row: Row;
  index: i32;
  /** A heap of Neighbours, with the worst on top. */
  best: usize;
  size: i32;
  /** Sorted item ids. */
  excluded: usize;
  excludedCount: i32;

  private constructor() {}
}

@unmanaged
class Neighbour {
  /** The nearness times the direction, so that more is better. */
  merit: f64;
  item: i32;
}

/** @inline */
function neighbourAt(query: Query, place: i32): Neighbour {
  return changetype<Neighbour>(query.best + place * offsetof<Neighbour>());
}

export function searchBytes(): i32 {
  return offsetof<Search>();
}

export function queryBytes(limit: i32): i32 {
  return offsetof<Query>() + limit * offsetof<Neighbour>();
}

export function startSearch(
  search: Search,
  metric: MetricCode,
  isInverted: bool,
  sense: f64,
  direction: f64,
  leastNearness: f64,
  isSelfJoin: bool,
  limit: i32,
  length: i32,
  items: usize,
): void {
  search.metric = metric;
  search.isInverted = isInverted;
  search.sense = sense;
  search.direction = direction;
  search.leastNearness = leastNearness;
  search.isSelfJoin = isSelfJoin;
  search.limit = limit;
  search.length = length;
  search.items = items;
  search.pairsScored = search.pairsSifted = 0;
}

export function setScratch(search: Search, weights: usize, flags: usize): void {
  search.weights = weights;
  search.flags = flags;
}

export function pairsSifted(search: Search): f64 {
  return search.pairsSifted;
}

export function pairsScored(search: Search): f64 {
  return search.pairsScored;
}

/** @inline */
export function isDistance(metric: MetricCode): bool {
  return metric >= MetricCode.Euclid && metric != MetricCode.Jaccard;
}

/** The gain behind a score, erring low. Rounding can give different gains one score, and a tie must still be offered. */
function floorOf(search: Search, score: f64): f64 {
  const metric = search.metric;
  const direction = search.direction;
  if (isDistance(metric)) {
    let distance = search.isInverted ? 1 / max(score, 0) - 1 : score;
    distance = max(0, distance * (1 + direction * SUM_ERROR) + direction * (search.isInverted ? 1e-12 : 1e-150));
    return -direction * (metric == MetricCode.Euclid ? 0.5 * distance * distance : distance);
  }
  let gain = search.isInverted ? 1 - score : score;
  if (metric == MetricCode.Angular) gain = cos(Math.PI * (1 - max(0, min(1, gain))));
  return direction * gain - (metric == MetricCode.Dot && !search.isInverted ? 1e-300 : 1e-12 * (1 + abs(gain)));
}

/** Starts a query for each selected row, and lists their addresses. `data` has `queryBytes` for each. */
export function startQueries(
  search: Search,
  rows: usize,
  selection: usize,
  count: i32,
  data: usize,
  list: usize,
): void {
  const hasFloor = search.direction > 0 && search.leastNearness > -Infinity;
  const floor = hasFloor ? floorOf(search, search.sense * search.leastNearness) : -Infinity;
  for (let place = 0; place < count; place++) {
    const query = changetype<Query>(data + place * offsetof<Query>());
    query.index = intAt(selection, place);
    query.row = rowAt(rows, query.index);
    query.floor = floor;
    query.best = data + count * offsetof<Query>() + place * search.limit * offsetof<Neighbour>();
    query.size = query.excludedCount = 0;
    setInt(list, place, changetype<i32>(query));
  }
}

export function exclude(query: Query, ids: usize, count: i32): void {
  query.excluded = ids;
  query.excludedCount = count;
}

/** @inline */
function isExcluded(search: Search, query: Query, item: Row): bool {
  for (let low = 0, high = query.excludedCount; low < high; ) {
    const middle = (low + high) >> 1;
    const id = intAt(query.excluded, middle);
    if (id == item.id) return true;
    if (id < item.id) low = middle + 1;
    else high = middle;
  }
  return search.isSelfJoin && item.number == query.row.number;
}

/** Items are numbered in the order of their positions. It has no branch, which a heap would mispredict. @inline */
function isWorse(neighbour: Neighbour, merit: f64, item: i32): bool {
  return bool(i32(neighbour.merit < merit) | (i32(neighbour.merit == merit) & i32(neighbour.item > item)));
}

/** @inline */
function setNeighbour(query: Query, place: i32, merit: f64, item: i32): void {
  neighbourAt(query, place).merit = merit;
  neighbourAt(query, place).item = item;
}

function keep(search: Search, query: Query, merit: f64, item: i32): void {
  let place = 0;
  if (query.size < search.limit) {
    for (place = query.size++; place > 0; place = (place - 1) >> 1) {
      const parent = neighbourAt(query, (place - 1) >> 1);
      if (isWorse(parent, merit, item)) break;
      setNeighbour(query, place, parent.merit, parent.item);
    }
  } else {
    for (let child = 1; child < query.size; child = 2 * place + 1) {
      const left = neighbourAt(query, child);
      if (child + 1 < query.size) child += i32(isWorse(neighbourAt(query, child + 1), left.merit, left.item));
      const worse = neighbourAt(query, child);
      if (!isWorse(worse, merit, item)) break;
      setNeighbour(query, place, worse.merit, worse.item);
      place = child;
    }
  }
  setNeighbour(query, place, merit, item);
  const worst = neighbourAt(query, 0).merit;
  if (query.size == search.limit && worst > NULL_MERIT)
    query.floor = floorOf(search, worst * search.direction * search.sense);
}

/** Offers an item and its twins. Returns false if no later item with this score could be kept either. @inline */
export function offer(search: Search, query: Query, item: i32, score: f64): bool {
  const nearness = search.sense * score;
  const merit = search.direction * nearness;
  let twin = item;
  while (twin >= 0 && nearness >= search.leastNearness) {
    if (query.size == search.limit && !isWorse(neighbourAt(query, 0), merit, twin)) break;
    if (!isExcluded(search, query, rowAt(search.items, twin))) keep(search, query, merit, twin);
    twin = rowAt(search.items, twin).twin;
  }
  return twin != item;
}

/** Offers a pair that has no score. @inline */
export function offerNull(search: Search, query: Query, item: i32): bool {
  return offer(search, query, item, NULL_MERIT * search.direction * search.sense);
}

/**
 * Whether the screens' proofs hold for a row. They work partly in float32, which must not overflow, and they divide by
 * a cosine's norms, which must not have lost digits to underflow. A NULL vector's norm is NaN.
 */
function isTame(search: Search, row: Row): bool {
  const squared = row.squaredNorm;
  return search.metric <= MetricCode.Angular ? squared == 0 || squared > 1e-200 : squared < 1e30;
}

/** Divides each group g of the selected rows in two: 2g for the tame ones, and 2g + 1 for the rest. */
export function setWildApart(search: Search, rows: usize, selection: usize, count: i32, groups: usize): void {
  for (let place = 0; place < count; place++) {
    const isWild = !isTame(search, rowAt(rows, intAt(selection, place)));
    setInt(groups, place, 2 * intAt(groups, place) + i32(isWild));
  }
}

/** Writes a query's neighbours from `first` on, up to `room` of them and in no order. Returns their count. */
export function listNeighbours(
  search: Search,
  query: Query,
  first: i32,
  room: i32,
  queries: usize,
  items: usize,
  scores: usize,
  nulls: usize,
): i32 {
  const count = min(query.size - first, room);
  for (let index = 0; index < count; index++) {
    const neighbour = neighbourAt(query, first + index);
    setInt(queries, index, query.index);
    setInt(items, index, neighbour.item);
    setDouble(scores, index, neighbour.merit * search.direction * search.sense);
    store<bool>(nulls + index, neighbour.merit == NULL_MERIT);
  }
  return count;
}
