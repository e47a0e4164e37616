import type { FilePiece, MapTask, TaskResult } from "../../model/task.js";
import { type Done, FaultFound, type Ledger } from "./ledger.js";

function startingAt(task: MapTask, start: number | undefined): MapTask {
  const [first, ...rest] = task.pieces;
  const pieces = start === undefined ? task.pieces : [{ ...(first as FilePiece), start, isAligned: true }, ...rest];
  return { ...task, id: `${task.id}-again`, pieces, isolated: true };
}

/**
 * The results of a stage's map tasks, once each is known to have read real rows only.
 *
 * A split really starts where the one before it ended. A result counts if every guess behind it, its own or one that it
 * inherited with a thread's cut-offs, names that offset. Any other task runs again, from the true start and with
 * nothing inherited. By induction over the splits, the accepted results cover each record exactly once. Faults are
 * taken in the same order, so the job always reports the first bad row.
 */
export function verifiedMaps(tasks: readonly MapTask[], ledger: Ledger): Done<MapTask>[] | undefined {
  const found = tasks.map((task) => ledger.find(task));
  const trueStarts = new Map<number, number | undefined>();
  const isSound = ({ guesses = [] }: TaskResult): boolean =>
    guesses.every(([split, start]) => trueStarts.get(split) === start);
  const accepted: Done<MapTask>[] = [];
  let previous: TaskResult | undefined;
  for (const first of found) {
    if (!first) return undefined;
    const { task, result } = first;
    const ownGuess = result.guesses?.find(([split]) => split === task.split)?.[1];
    const start = ownGuess === undefined ? undefined : previous?.nextOffset;
    trueStarts.set(task.split, start);
    const done = isSound(result) ? first : ledger.find(startingAt(task, start));
    if (done?.result.fault && accepted.length === task.split) throw new FaultFound(done.result.fault);
    if (done && !done.result.fault) accepted.push(done);
    // Inherited cut-offs do not move a split's end, so the splits after it need not wait for it to run again.
    previous = done?.result ?? (ownGuess === start ? result : undefined);
    if (!previous || previous.fault) return undefined;
  }
  return accepted.length === tasks.length ? accepted : undefined;
}
