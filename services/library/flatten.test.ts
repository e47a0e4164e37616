import { expect, test } from "vitest";
import { flatten } from "./flatten.js";

test("calls that overlap are answered in order, and an error ends the items", async () => {
  const items = flatten(
    (async function* () {
      yield* [[1, 2], [], [3]];
      throw new Error("broken");
    })(),
  );
  const answers = await Promise.allSettled([1, 2, 3, 4, 5].map(() => items.next()));
  expect(answers.map(({ value, reason }) => reason?.message ?? value.value)).toEqual([1, 2, 3, "broken", undefined]);
});

test("stopping early closes the source, and drops the rest of its batch", async () => {
  let isClosed = false;
  const items = flatten(
    (async function* () {
      try {
        yield [1, 2];
      } finally {
        isClosed = true;
      }
    })(),
  );
  for await (const _ of items) break;
  expect([isClosed, (await items.next()).done]).toEqual([true, true]);
});
