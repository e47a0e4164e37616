/**
 * Items in leaves of a k-d tree over their leading coordinates, and the two tests that spare a pair its exact score.
 *
 * A whole leaf is passed over by its box. In the terms of sketch.kernel.ts,
 *   gain = −‖v_q − v_x‖²/2 + lift_q + lift_x, where lift = offset + ‖v‖²/2,
 * and ‖v_q − v_x‖ ≥ ‖h_q − h_x‖, which is at least the query's distance from the box, less both errors.
 * Within a leaf that passes, each pair is tested by the bound of step 4 there.
 */
import { intAt, setInt } from "../core/bytes";
import { BOX_AXES, LEAF_ITEMS, NARROW_RUN } from "./layout";
import { packPanel } from "./product.kernel";
import { listed } from "./row";
import { offerDense } from "./score.kernel";
import { Query, Search } from "./search.kernel";
import { losesInSingles } from "./singles";
import { codeAt, leadOf, Sketch, setSingle, singleAt } from "./sketch";
import { SINGLE_ERROR, TINY } from "./sketch.kernel";
import { sumSingles } from "./sums";

/** Followed by the box's corners, by four arrays with an element for each item, and by the panel of their codes. */
@unmanaged
export class Leaf {
  /** The most of any item. */
  lift: f64;
  error: f64;

  private constructor() {}
}

const LOW = 64;
const HIGH = LOW + 4 * BOX_AXES;
const SCALES = HIGH + 4 * BOX_AXES;
const SLACKS = SCALES + 4 * LEAF_ITEMS;
const OFFSETS = SLACKS + 4 * LEAF_ITEMS;
const ITEMS = OFFSETS + 4 * LEAF_ITEMS;
const PANEL = ITEMS + 4 * LEAF_ITEMS;

/** What makes a query's narrow code unsigned. */
const NARROW_SHIFT = 64;

export function panelOffset(): i32 {
  return PANEL;
}

export function leafBytes(length: i32, isNarrow: bool): i32 {
  return PANEL + LEAF_ITEMS * (isNarrow ? length + 2 * ((length + NARROW_RUN - 1) / NARROW_RUN) : 2 * length);
}

/** Sixteen columns at a time: for each run of components, what cancels the queries' shift, then two bytes of each in turn. */
function packNarrowPanel(list: usize, count: i32, length: i32, panel: usize): void {
  const groupBytes = (leafBytes(length, true) - PANEL) / (LEAF_ITEMS / 16);
  for (let column = 0; column < LEAF_ITEMS; column++) {
    const code = codeAt(list, column, count);
    let to = panel + (column >> 4) * groupBytes + ((column & 15) << 1);
    for (let first = 0; first < length; first += NARROW_RUN) {
      const start = to;
      let sum = 0;
      for (let at = first, end = min(first + NARROW_RUN, length); at < end; at += 2) {
        const pair = load<i32>(code + (at << 1));
        sum += pair + (pair >> 16);
        to += 32;
        store<u16>(to, (pair & 0xff) | ((pair >> 8) & 0xff00));
      }
      store<i16>(start, -NARROW_SHIFT * sum);
      to += 32;
    }
  }
}

/** Rewrites queries' narrow codes as the relaxed kernel reads them: each pair as two shifted bytes, twice over. */
export function shiftCodes(list: usize, count: i32, length: i32): void {
  for (let index = 0; index < count; index++) {
    const code = listed<Sketch>(list, index).code;
    for (let at = code; at < code + (length << 1); at += 4) {
      store<i32>(at, ((load<i16>(at) + NARROW_SHIFT) | ((load<i16>(at, 2) + NARROW_SHIFT) << 8)) * 0x10001);
    }
  }
}

export function packLeaf(list: usize, count: i32, length: i32, isNarrow: bool, leaf: Leaf): void {
  const start = changetype<usize>(leaf);
  if (isNarrow) packNarrowPanel(list, count, length, start + PANEL);
  else packPanel(list, count, LEAF_ITEMS, length, start + PANEL, start + SCALES);
  leaf.lift = -Infinity;
  leaf.error = 0;
  for (let place = 0; place < LEAF_ITEMS; place++) {
    const sketch = listed<Sketch>(list, min(place, count - 1));
    setSingle(start + SCALES, place, sketch.scale);
    setSingle(start + SLACKS, place, sketch.slack);
    // NaN reaches no floor, which keeps a short leaf's spare places out.
    setSingle(start + OFFSETS, place, place < count ? f32(sketch.offset) : NaN);
    setInt(start + ITEMS, place, sketch.owner);
    leaf.lift = max(leaf.lift, sketch.offset + (0.5 + SINGLE_ERROR) * sketch.squaredNorm);
    leaf.error = max(leaf.error, sketch.error);
    for (let at = 0; at < 4 * BOX_AXES; at += 16) {
      const lead = v128.load(leadOf(sketch) + at);
      v128.store(start + at, place ? f32x4.pmin(lead, v128.load(start + at, LOW)) : lead, LOW);
      v128.store(start + at, place ? f32x4.pmax(lead, v128.load(start + at, HIGH)) : lead, HIGH);
    }
  }
}

/** The squared distance from the box, along four axes. @inline */
function squaredGaps(leaf: usize, lead: usize, at: i32): v128 {
  const point = v128.load(lead + at);
  const gaps = f32x4.sub(point, f32x4.pmin(f32x4.pmax(point, v128.load(leaf + at, LOW)), v128.load(leaf + at, HIGH)));
  return f32x4.mul(gaps, gaps);
}

/** Lists the queries that a leaf's box does not rule out, and returns their count. */
export function nearQueries(leaf: Leaf, list: usize, count: i32, to: usize): i32 {
  const box = changetype<usize>(leaf);
  let kept = 0;
  for (let place = 0; place < count; place++) {
    const sketch = listed<Sketch>(list, place);
    const lead = leadOf(sketch);
    const front = f32x4.add(squaredGaps(box, lead, 0), squaredGaps(box, lead, 16));
    const back = f32x4.add(squaredGaps(box, lead, 32), squaredGaps(box, lead, 48));
    const squaredDistance = f64(sumSingles(f32x4.add(front, back)));
    const room = 2 * (leaf.lift + sketch.offset - changetype<Query>(sketch.owner).floor) + sketch.squaredNorm;
    // With no room the root is NaN, and the comparison fails as it should.
    const reach = sqrt(room) + leaf.error + f64(sketch.error);
    setInt(to, kept, changetype<i32>(sketch));
    kept += i32(squaredDistance * (1 - 2 * SINGLE_ERROR) <= reach * reach);
  }
  return kept;
}

/** What the bounds, which leave out the query's offset, must reach. @inline */
function leastBound(sketch: Sketch): f32 {
  const least = changetype<Query>(sketch.owner).floor - sketch.offset;
  return f32(least - SINGLE_ERROR * abs(least) - TINY);
}

/** Replaces four products by their bounds, and compares those with `least`. @inline */
function reaches(products: usize, items: usize, at: usize, scale: v128, slack: v128, least: v128): v128 {
  const product = f32x4.mul(f32x4.convert_i32x4_s(v128.load(products + at)), v128.load(items + at, SCALES));
  const margin = f32x4.add(f32x4.mul(v128.load(items + at, SLACKS), slack), v128.load(items + at, OFFSETS));
  const bound = f32x4.add(f32x4.mul(product, scale), margin);
  v128.store(products + at, bound);
  return f32x4.ge(bound, least);
}

/** Scores the pairs whose bounds reach their query's floor. `products` has a row of LEAF_ITEMS for each listed query. */
export function sift(search: Search, leaf: Leaf, list: usize, count: i32, products: usize): void {
  const items = changetype<usize>(leaf);
  for (let place = 0; place < count; place++, products += 4 * LEAF_ITEMS) {
    const sketch = listed<Sketch>(list, place);
    const scale = f32x4.splat(sketch.scale);
    const slack = f32x4.splat(sketch.slack);
    const least = f32x4.splat(leastBound(sketch));
    let survivors: u64 = 0;
    for (let at: usize = 0; at < 4 * LEAF_ITEMS; at += 64) {
      const low = i16x8.narrow_i32x4_s(
        reaches(products, items, at, scale, slack, least),
        reaches(products, items, at + 16, scale, slack, least),
      );
      const high = i16x8.narrow_i32x4_s(
        reaches(products, items, at + 32, scale, slack, least),
        reaches(products, items, at + 48, scale, slack, least),
      );
      survivors |= u64(i8x16.bitmask(i8x16.narrow_i16x8_s(low, high))) << u64(at >> 2);
    }
    for (; survivors; survivors &= survivors - 1) {
      const column = i32(ctz(survivors));
      if (singleAt(products, column) < leastBound(sketch)) continue;
      search.pairsSifted++;
      const query = changetype<Query>(sketch.owner);
      const item = intAt(items + ITEMS, column);
      if (!losesInSingles(search, query, item)) offerDense(search, query, item);
    }
  }
}
