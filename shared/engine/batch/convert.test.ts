import fc from "fast-check";
import { expect, test } from "vitest";
import { Arena } from "../../kernels/arena.js";
import { float64s } from "../../kernels/heap.js";
import { toFloats, toSpans } from "./convert.js";
import { readStrings, textVector, writeStrings } from "./vector.js";

const options = { seed: 1, numRuns: Number(process.env.RUNS ?? 20_000) };

/** Reads each text as a double and writes that back, beside what JavaScript makes of it. */
function mismatches(texts) {
  const arena = new Arena();
  const vector = toFloats(textVector(writeStrings(texts, arena)), texts.length, arena, () => {});
  const written = readStrings(toSpans(vector, "double", texts.length, arena), texts.length, arena);
  const wrong = texts.filter(
    (text, row) =>
      !Object.is(float64s[(vector.values >> 3) + row], Number(text)) || written[row] !== String(Number(text)),
  );
  arena.dispose();
  return wrong;
}

test("every kind of double reads and writes as JavaScript's do", () => {
  const powersOfTwo = Array.from({ length: 2098 }, (_, power) => 2 ** (power - 1074));
  const powersOfTen = Array.from({ length: 660 }, (_, power) => `1e${power - 340}`);
  const edges = [
    "-0",
    "NaN",
    "-Infinity",
    "9007199254740993",
    "9007199254740995",
    "1.7976931348623157e308",
    "1e23",
    ".5",
    "5.",
  ];
  const random = fc.sample(fc.noBias(fc.double()), options);
  expect(mismatches([...powersOfTwo, ...powersOfTen, ...edges, ...random].map(String))).toEqual([]);
});

test("any digits round to the nearest double", () => {
  const spelling = fc.tuple(fc.stringMatching(/^-?[0-9]{1,11}\.[0-9]{0,10}$/), fc.integer({ min: -30, max: 30 }));
  const texts = fc.sample(spelling, options).flatMap(([digits, power]) => [digits, `${digits}E${power}`]);
  expect(mismatches(texts)).toEqual([]);
});
