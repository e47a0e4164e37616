import { expect, test } from "vitest";
import { noCounts } from "../../model/task.js";
import { History } from "./history.js";

const task = { kind: "map", id: "s0-map0", split: 0 };

/** Each chunk sends 10 rows of the 100 that the client has read for it. */
const chunk = (sequence, own = {}) => ({
  type: "chunk",
  id: `s0-map0-chunk${sequence}`,
  task: task.id,
  sequence,
  rowsBefore: 10 * sequence,
  counts: { ...noCounts(), rowsRead: 100 * (sequence + 1) },
  batches: [[{ name: `run${sequence}`, rows: 10, bytes: 50, blocks: 1 }]],
  ...own,
});

function historyOf(...entries) {
  const history = new History(0, 2 ** 30);
  for (const entry of entries) history.apply(entry);
  return history;
}

test("the parts of a streamed task share out all that its client counted", () => {
  const { feeds, lost } = historyOf(
    chunk(0),
    chunk(1, { batches: [] }),
    chunk(2, { rowsBefore: 10, batches: [], isLast: true }),
  );
  expect(lost).toBeUndefined();
  expect(
    feeds
      .get(task.id)
      .assignments(task)
      .map(({ clientCounts }) => clientCounts.rowsRead),
  ).toEqual([100, 200]);
});

test.each([
  ["follows one that Redis has forgotten", chunk(2, { isLast: true })],
  ["was cut from other rows than the one before it", chunk(1, { rowsBefore: 7, isLast: true })],
])("a chunk that %s counts as a loss", (_, stray) => {
  const history = historyOf(chunk(0), stray);
  expect(history.lost).toContain(stray.id);
  expect(history.feeds.get(task.id).wantsRows).toBe(true);
});
