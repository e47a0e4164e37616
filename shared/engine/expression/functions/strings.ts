/** Positions count characters (code points), from 1. */
import { kernels } from "../../../kernels/heap.js";
import { SPAN_BYTES } from "../../../kernels/layout.js";
import { sum } from "../../../model/collections.js";
import { lazily } from "../../../model/lazy.js";
import { MAX_RECORD_BYTES } from "../../../model/limits.js";
import type { Tree } from "../../batch/nested.js";
import { concatenate, textVector, totalLength } from "../../batch/vector.js";
import { type Definition, type Definitions, expect, NUMBERS, SCALARS } from "../definition.js";
import { ANY, INTEGER, isList, optional, type Parameter, repeated, TEXT } from "../parameters.js";
import { checkLength, MAX_BATCH_CHARACTERS, scalar } from "../scalar.js";

const levenshtein = lazily<typeof import("fastest-levenshtein")>("fastest-levenshtein");

const SURROGATE = /[\ud800-\udfff]/;

/** Something to index by character, which for most text is the text itself. */
const characters = (text: string): string | string[] => (SURROGATE.test(text) ? [...text] : text);

function slice(text: string, start: number, end?: number): string {
  const part = characters(text).slice(start, end);
  return typeof part === "string" ? part : part.join("");
}

function locate(wanted: string, text: string, from = 1): number {
  if (from < 1 || from > characters(text).length + 1) return 0;
  const found = text.indexOf(wanted, slice(text, 0, from - 1).length);
  return found < 0 ? 0 : characters(text.slice(0, found)).length + 1;
}

function repeat(text: string, times: number): string {
  if (text === "" || times <= 0) return "";
  checkLength(text.length * times);
  return text.repeat(times);
}

function pad(isLeft: boolean): Definition {
  return scalar([TEXT, INTEGER, optional(TEXT)], "string", (text, length, filler = " ") => {
    const missing = length - characters(text).length;
    if (length < 0 || (missing > 0 && filler === "")) return null;
    if (missing <= 0) return slice(text, 0, length);
    const padding = slice(repeat(filler, Math.ceil(missing / characters(filler).length)), 0, missing);
    return isLeft ? padding + text : text + padding;
  });
}

/** Removes spaces only, unless given other characters. */
function trim(atStart: boolean, atEnd: boolean): Definition {
  return scalar([TEXT, optional(TEXT)], "string", (text, unwanted = " ") => {
    const all = characters(text);
    let [start, end] = [0, all.length];
    while (atStart && start < end && unwanted.includes(all[start])) start++;
    while (atEnd && end > start && unwanted.includes(all[end - 1])) end--;
    return slice(text, start, end);
  });
}

export function joinChecked(parts: readonly string[], separator: string): string {
  checkLength(sum(parts, (part) => part.length) + separator.length * (parts.length - 1));
  return parts.join(separator);
}

function translate(text: string, from: string, to: string): string {
  const [sources, targets] = [[...from], [...to]];
  return Array.from(text, (character) => {
    const place = sources.indexOf(character);
    return place < 0 ? character : (targets[place] ?? "");
  }).join("");
}

function substringIndex(text: string, delimiter: string, count: number): string {
  if (delimiter === "" || count === 0) return "";
  const parts = text.split(delimiter);
  return (count > 0 ? parts.slice(0, count) : parts.slice(count)).join(delimiter);
}

const TEXT_OR_LIST: Parameter<Tree> = {
  ...ANY,
  noun: "text or an array of text",
  accepts: (type) => SCALARS.accepts(isList(type) ? type.element : type),
};

const stringOfScalars: Definition["type"] = (args) => {
  expect(SCALARS, ...args);
  return "string";
};

const CONCAT: Definition = {
  arity: [1, Infinity],
  type: stringOfScalars,
  compile: (args) => (batch) => {
    const { rows, arena } = batch;
    const parts = args.map((arg) => arg.spans(batch));
    checkLength(totalLength(parts, rows), MAX_BATCH_CHARACTERS);
    const joined = concatenate(parts, rows, arena);
    for (const part of parts) kernels.spreadNulls(part, rows, joined);
    checkLength(kernels.longestSpan(joined, rows), MAX_RECORD_BYTES);
    return textVector(joined);
  },
};

const SUBSTR: Definition = {
  arity: [2, 3],
  type([text, ...places]) {
    expect(NUMBERS, ...places);
    return stringOfScalars([text]);
  },
  compile:
    ([text, ...places]) =>
    (batch) => {
      const [from, length] = places.map((place) => place.floats(batch));
      const spans = batch.arena.take(batch.rows * SPAN_BYTES);
      kernels.takeSubstrings(
        text.spans(batch),
        from.values,
        from.nulls,
        length?.values ?? 0,
        length?.nulls ?? 0,
        batch.rows,
        spans,
      );
      return textVector(spans);
    },
};

const LENGTH: Definition = {
  arity: [1, 1],
  type(args) {
    expect(SCALARS, ...args);
    return "bigint";
  },
  compile:
    ([text]) =>
    (batch) => {
      const [values, scales] = [batch.arena.take(8 * batch.rows), batch.arena.take(batch.rows)];
      kernels.measureSpans(text.spans(batch), batch.rows, values, scales);
      return { form: "exact", values, scales };
    },
};

export const STRINGS: Definitions = {
  concat: CONCAT,
  substr: SUBSTR,
  length: LENGTH,
  octet_length: scalar([TEXT], "bigint", (text) => Buffer.byteLength(text)),
  lower: scalar([TEXT], "string", (text) => text.toLowerCase()),
  upper: scalar([TEXT], "string", (text) => text.toUpperCase()),
  initcap: scalar([TEXT], "string", (text) =>
    text.toLowerCase().replace(/(?<!\S)\S/gu, (first) => first.toUpperCase()),
  ),
  concat_ws: scalar(
    [TEXT, repeated(TEXT_OR_LIST)],
    "string",
    (separator: string | null, ...parts: Tree[]) =>
      separator === null
        ? null
        : joinChecked(
            parts.flat().filter((part) => typeof part === "string"),
            separator,
          ),
    { takesNulls: true },
  ),
  right: scalar([TEXT, INTEGER], "string", (text, count) => (count > 0 ? slice(text, -count) : "")),
  substring_index: scalar([TEXT, TEXT, INTEGER], "string", substringIndex),
  split_part: scalar([TEXT, TEXT, INTEGER], "string", (text, delimiter, place) =>
    place === 0 ? null : ((delimiter ? text.split(delimiter) : [text]).at(place > 0 ? place - 1 : place) ?? ""),
  ),
  instr: scalar([TEXT, TEXT], "bigint", (text, wanted) => locate(wanted, text)),
  locate: scalar([TEXT, TEXT, optional(INTEGER)], "bigint", locate),
  find_in_set: scalar([TEXT, TEXT], "bigint", (wanted, list) => list.split(",").indexOf(wanted) + 1),
  contains: scalar([TEXT, TEXT], "boolean", (text, part) => text.includes(part)),
  startswith: scalar([TEXT, TEXT], "boolean", (text, part) => text.startsWith(part)),
  endswith: scalar([TEXT, TEXT], "boolean", (text, part) => text.endsWith(part)),
  trim: trim(true, true),
  ltrim: trim(true, false),
  rtrim: trim(false, true),
  lpad: pad(true),
  rpad: pad(false),
  repeat: scalar([TEXT, INTEGER], "string", repeat),
  space: scalar([INTEGER], "string", (count) => repeat(" ", count)),
  reverse: scalar([TEXT], "string", (text) => [...text].reverse().join("")),
  replace: scalar([TEXT, TEXT, optional(TEXT)], "string", (text, old, fresh = "") =>
    old ? joinChecked(text.split(old), fresh) : text,
  ),
  translate: scalar([TEXT, TEXT, TEXT], "string", translate),
  ascii: scalar([TEXT], "bigint", (text) => text.codePointAt(0) ?? 0),
  chr: scalar([INTEGER], "string", (code) => (code < 0 ? "" : String.fromCharCode(code % 256))),
  levenshtein: scalar([TEXT, TEXT], "bigint", (a, b) => levenshtein().distance(a, b)),
};
