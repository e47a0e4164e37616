/** Turns the picks of a range of groups into one cell, or one partial state, for each. */
import type { Arena } from "../../kernels/arena.js";
import { NULL_LENGTH, SPAN_BYTES } from "../../kernels/layout.js";
import { InputError } from "../../model/errors.js";
import { MAX_RECORD_BYTES, MIB } from "../../model/limits.js";
import type { PickCall } from "../../model/relational.js";
import { unframe } from "../batch/frames.js";
import { toJson } from "../batch/json.js";
import { concatenate, repeatText, type Spans, setSpan, spanLength, spanStart } from "../batch/vector.js";
import type { Picks } from "./pick-buffer.js";

export const MAX_PICKS = 1_000_000;

export function tooManyPicks({ label }: PickCall): InputError {
  const limits = `${MAX_PICKS.toLocaleString("en-US")} values or ${MAX_RECORD_BYTES / MIB}MB`;
  return new InputError("LIST_TOO_LONG", `${label} gives one group more than ${limits}`, {
    hint: "Keep fewer values with a k, or leave them as rows.",
  });
}

/** For each group, its items from `skipped` bytes on. The items must lie one after another. */
export function joinItems(items: Spans, starts: Int32Array, arena: Arena, skipped = 0): Spans {
  const spans = arena.take((starts.length - 1) * SPAN_BYTES);
  for (let group = 0; group + 1 < starts.length; group++) {
    const first = starts[group] - starts[0];
    const last = starts[group + 1] - starts[0] - 1;
    const start = last < first ? spans : spanStart(items, first) + skipped;
    setSpan(spans, group, start, last < first ? 0 : spanStart(items, last) + spanLength(items, last) - start);
  }
  return spans;
}

function firstValues(values: Spans, starts: Int32Array, arena: Arena): Spans {
  const spans = repeatText(null, starts.length - 1, arena);
  for (let group = 0; group + 1 < starts.length; group++) {
    const item = starts[group] - starts[0];
    if (starts[group + 1] > starts[group]) setSpan(spans, group, spanStart(values, item), spanLength(values, item));
  }
  return spans;
}

/** Each pick as JSON, after a comma. */
function jsonItems({ shape, value, key }: PickCall, { lines, rows }: Picks, arena: Arena): Spans {
  const text = (mark: string): Spans => repeatText(mark, rows, arena);
  const [values, keys] = unframe(lines, shape === "list" ? 1 : 2, rows, arena);
  const parts = [toJson(values, value.type, rows, arena)];
  if (shape === "list" || !key) return concatenate([text(","), ...parts], rows, arena);
  parts.push(toJson(keys, key.expression.type, rows, arena));
  if (shape === "key-value map") parts.reverse();
  return concatenate([text(",["), parts[0], text(","), parts[1], text("]")], rows, arena);
}

export function pickResults(call: PickCall, picks: Picks, starts: Int32Array, arena: Arena): Spans {
  if (call.shape === "value") return firstValues(unframe(picks.lines, 1, picks.rows, arena)[0], starts, arena);
  const groups = starts.length - 1;
  const items = joinItems(jsonItems(call, picks, arena), starts, arena, 1);
  const lists = concatenate([repeatText("[", groups, arena), items, repeatText("]", groups, arena)], groups, arena);
  for (let group = 0; group < groups; group++) {
    const count = starts[group + 1] - starts[group];
    if (count > MAX_PICKS || spanLength(lists, group) > MAX_RECORD_BYTES) throw tooManyPicks(call);
    if (count === 0 && !call.allowsEmpty) setSpan(lists, group, lists, NULL_LENGTH);
  }
  return lists;
}
