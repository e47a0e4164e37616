import { likeliestKind } from "../../model/order-kind.js";
import type { OrderKind, Tally } from "../../model/task.js";
import type { Done } from "./ledger.js";

const talliesOf = (done: readonly Done[]): [string, Tally][] =>
  done.flatMap(({ result }) => Object.entries(result.tallies ?? {}));

/** The order that a task chose for each untyped column. */
export function kindsUsed(done: Done): Record<string, OrderKind> {
  return Object.fromEntries(talliesOf([done]).flatMap(([slot, { used }]) => (used ? [[slot, used]] : [])));
}

/** The right order for each untyped column, by all its cells, or undefined if every task used it. */
export function correctedKinds(done: readonly Done[]): Record<string, OrderKind> | undefined {
  const tallies = talliesOf(done);
  const totals = new Map<string, Tally>();
  for (const [slot, { counts, allowsText }] of tallies) {
    const total = totals.get(slot) ?? { counts: { number: 0, time: 0, text: 0 }, allowsText };
    for (const kind of ["number", "time", "text"] as const) total.counts[kind] += counts[kind];
    totals.set(slot, total);
  }
  const kinds = Object.fromEntries(
    [...totals].map(([slot, total]) => [slot, likeliestKind(total.counts, total.allowsText)]),
  );
  return tallies.some(([slot, { used, isMixed }]) => isMixed || (used && used !== kinds[slot])) ? kinds : undefined;
}

/** The first cell that does not fit its column's order. */
export function firstStray(done: readonly Done[]): Tally["stray"] {
  const strays = talliesOf(done).flatMap(([, { stray }]) => stray ?? []);
  return strays.sort(({ place: a }, { place: b }) =>
    a && b ? a.table - b.table || a.file - b.file || a.offset - b.offset : 0,
  )[0];
}
