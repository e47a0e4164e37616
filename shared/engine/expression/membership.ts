/** `x IN (constants)`: one probe of a hash set for each row, which agrees with `=` on every member. */
import type { Arena } from "../../kernels/arena.js";
import { Truth } from "../../kernels/core/expression/operations.js";
import { bytesAt, kernels } from "../../kernels/heap.js";
import { SPAN_BYTES } from "../../kernels/layout.js";
import type { Expression } from "../../model/expression.js";
import { toSpans } from "../batch/convert.js";
import { type Spans, textVector, writeStrings } from "../batch/vector.js";
import { encodeKeys, encodePrefixes, keysOfWords } from "../keys/encode.js";
import { type Basis, basesFor, encodingOf, type Misfits, pickSide, rejectMisfits, type Side } from "./comparison.js";
import type { Definition } from "./definition.js";
import { withArena } from "./scratch.js";
import { type Codes, translate } from "./truths.js";

/** Most rows miss, and in a sparse table a miss is one predictable branch. */
const SLOTS_PER_MEMBER = 4;
const MIN_SLOTS = 256;

interface MemberSet {
  basis: Basis;
  slots: number;
  table: Buffer;
}

function buildSet(members: readonly string[], basis: Basis): MemberSet {
  return withArena((arena) => {
    const texts = writeStrings(members, arena);
    const keys = basis === "string" ? texts : encodeKeys(textVector(texts), encodingOf(basis), members.length, arena);
    const slots = Math.max(MIN_SLOTS, 2 ** Math.ceil(Math.log2(SLOTS_PER_MEMBER * members.length)));
    const length = slots * SPAN_BYTES + kernels.totalLength(keys, members.length);
    const set = arena.take(length);
    kernels.buildSet(keys, members.length, set, slots);
    return { basis, slots, table: Buffer.from(bytesAt(set, length)) };
  });
}

function probe(
  side: Side,
  [set, ...later]: MemberSet[],
  rows: number,
  arena: Arena,
  reject: (misfits: Misfits) => void,
): Codes {
  const search = (keys: Spans, truths: Codes): Codes => {
    kernels.probeSet(keys, rows, arena.copy(set.table), set.slots, truths);
    return truths;
  };
  const codes = arena.take(rows);
  if (set.basis === "string") {
    const spans = toSpans(side.vector, side.type, rows, arena);
    kernels.findNulls(spans, rows, false, codes);
    return search(spans, translate(codes, [Truth.False, Truth.Unknown], rows, arena));
  }
  const encoding = encodingOf(set.basis);
  const { words, areWhole, misfits } = encodePrefixes(side.vector, encoding, rows, arena);
  // A word equals itself unless it is NULL.
  kernels.compareWords(words, 1, words, 1, rows, codes);
  const unknowns = [Truth.False, Truth.False, Truth.False, Truth.Unknown];
  const keys = areWhole ? keysOfWords(words, rows, arena) : encodeKeys(side.vector, encoding, rows, arena);
  const truths = search(keys, translate(codes, unknowns, rows, arena));
  reject({ basis: set.basis, isLast: later.length === 0, rows: misfits });
  if (later.length > 0 && misfits.count > 0) {
    const others = probe(pickSide(side, misfits, arena), later, misfits.count, arena, reject);
    kernels.scatter8(others, misfits.rows, misfits.count, truths);
  }
  return truths;
}

/** Items with the same key can share one `in`. One with none needs an `=` of its own. */
export function membershipKey(value: Expression, item: Expression): string | undefined {
  if (item.kind !== "literal" || item.text === null || item.text === "NaN") return undefined;
  const bases = basesFor(value, item, false);
  return bases[0] === "boolean" || bases.length > 2 ? undefined : bases.join();
}

export const IN: Definition = {
  arity: [2, Infinity],
  type: () => "boolean",
  compile([value, ...items]) {
    const members = items.map((item) => item.constant as string);
    const sets = basesFor(value.expression, items[0].expression, false).map((basis) => buildSet(members, basis));
    return {
      test(batch) {
        const side = { vector: value.evaluate(batch), type: value.type, step: 1 };
        const reject = (misfits: Misfits): void => rejectMisfits(value, side, misfits, batch);
        return probe(side, sets, batch.rows, batch.arena, reject);
      },
    };
  },
};
