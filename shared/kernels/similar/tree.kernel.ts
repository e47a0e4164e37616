/** A k-d tree over sketches' leading coordinates. It only decides which items share a leaf, so no proof rests on it. */
import { intAt, mix, setInt } from "../core/bytes";
import { BOX_AXES, LEAF_ITEMS } from "./layout";
import { listed } from "./row";
import { leadOf, Sketch, singleAt } from "./sketch";

/** @inline */
function coordinate(list: usize, place: i32, axis: i32): f32 {
  return singleAt(leadOf(listed<Sketch>(list, place)), axis);
}

function widestAxis(list: usize, count: i32): i32 {
  const step = max(1, count >> 6);
  let widest = 0;
  let widestSpread: f32 = -1;
  for (let axis = 0; axis < BOX_AXES; axis++) {
    let spread: f32 = 0;
    for (let place = 0, half = count >> 1; place < half; place += step) {
      const difference = coordinate(list, place, axis) - coordinate(list, place + half, axis);
      spread += difference * difference;
    }
    if (spread > widestSpread) {
      widest = axis;
      widestSpread = spread;
    }
  }
  return widest;
}

/** Hoare's selection: afterwards no sketch before `rank` is beyond the one there on this axis, and none after is short of it. */
function selectRank(list: usize, count: i32, rank: i32, axis: i32): void {
  for (let first = 0, last = count - 1; first < last; ) {
    const pivot = coordinate(list, first + i32(u32(mix(u64(first + last)) >> 32) % u32(last - first + 1)), axis);
    let low = first;
    let high = last;
    while (low <= high) {
      while (coordinate(list, low, axis) < pivot) low++;
      while (coordinate(list, high, axis) > pivot) high--;
      if (low > high) break;
      const moved = intAt(list, low);
      setInt(list, low++, intAt(list, high));
      setInt(list, high--, moved);
    }
    if (high < rank) first = low;
    if (rank < low) last = high;
  }
}

/** A node of the tree is known by the first leaf of its right side, whose lowest set bit is the size of its left. */
@unmanaged
class Cut {
  axis: i32;
  value: f32;
}

/** @inline */
function cutAt(cuts: usize, node: i32): Cut {
  return changetype<Cut>(cuts + (node << 3));
}

/** Divides a node's sketches between its sides. Its ancestors must be divided already. */
export function divide(list: usize, count: i32, node: i32, cuts: usize): void {
  const left = (node & -node) * LEAF_ITEMS;
  const first = node * LEAF_ITEMS - left;
  const own = list + (first << 2);
  const size = min(2 * left, count - first);
  const cut = cutAt(cuts, node);
  cut.axis = widestAxis(own, size);
  selectRank(own, size, left, cut.axis);
  cut.value = coordinate(own, left, cut.axis);
}

/** The leaf that a query falls in. */
export function homeOf(sketch: Sketch, cuts: usize, leaves: i32): i32 {
  let home = 0;
  for (let size = 1 << (31 - clz(leaves)); size > 0; size >>= 1) {
    const cut = cutAt(cuts, home + size);
    if (home + size < leaves && singleAt(leadOf(sketch), cut.axis) >= cut.value) home += size;
  }
  return home;
}
