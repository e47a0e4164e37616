/**
 * A map task over a client's file cannot read its own pieces. The client sends their rows in numbered chunks, each chunk
 * is dealt into batches, and each batch is a task of its own: a part. Once all parts are in, their results join into the
 * result of the one task that `nextStep` asked for, so streaming changes nothing in how a job is worked out.
 */
import { sum } from "../../model/collections.js";
import type { RowFault } from "../../model/errors.js";
import type { MapTask, RunPiece, SampleTask, Tally, TaskResult } from "../../model/task.js";
import type { ChunkEntry, FedRun, TaskAssignment } from "../protocol.js";

export type FedTask = MapTask | SampleTask;

export const partId = (task: string, part: number): string => `${task}-part${part}`;

/** The task that an id names a part of, and the part's number. */
export function parsePartId(id: string): [task: string, part: number] | undefined {
  const found = /^(.*)-part(\d+)$/.exec(id);
  return found ? [found[1], Number(found[2])] : undefined;
}

const pieceOf = ({ name, blocks, refusals }: FedRun): RunPiece => ({ run: name, start: 0, end: blocks, refusals });

function earliest(faults: readonly (RowFault | undefined)[]): RowFault | undefined {
  return faults
    .filter((fault) => fault !== undefined)
    .sort(({ place: a }, { place: b }) => (a && b ? a.file - b.file || a.offset - b.offset : 0))[0];
}

/** A task has one tally for each column, so parts that chose different orders leave the mark that they did. */
function joinTallies(results: readonly TaskResult[]): Record<string, Tally> {
  const joined: Record<string, Tally> = {};
  for (const [slot, tally] of results.flatMap((result) => Object.entries(result.tallies ?? {}))) {
    const seen = joined[slot] ?? { ...tally, counts: { number: 0, time: 0, text: 0 } };
    for (const kind of ["number", "time", "text"] as const) seen.counts[kind] += tally.counts[kind];
    const isMixed = seen.isMixed || (seen.used && tally.used && seen.used !== tally.used);
    joined[slot] = { ...seen, used: seen.used ?? tally.used, isMixed, stray: earliest([seen.stray, tally.stray]) };
  }
  return joined;
}

export class Feed {
  /** The number of the next chunk. */
  chunks = 0;
  latest: ChunkEntry | undefined;
  private readonly results: TaskResult[] = [];
  /** The parts that have no result yet. */
  private readonly open = new Map<number, FedRun[]>();
  private readonly gathered: FedRun[] = [];
  private parts = 0;
  private hasFault = false;

  /** The rows after a bad one cannot matter. */
  get wantsRows(): boolean {
    return !this.latest?.isLast && !this.hasFault;
  }

  get isComplete(): boolean {
    return !this.wantsRows && this.open.size === 0;
  }

  addChunk(chunk: ChunkEntry): void {
    if (!this.wantsRows) return;
    this.chunks++;
    this.latest = chunk;
    if (chunk.isWhole) this.gathered.push(...chunk.batches.flat());
    const batches = !chunk.isWhole ? chunk.batches : chunk.isLast ? [this.gathered] : [];
    for (const batch of batches) this.open.set(this.parts++, batch);
  }

  addResult(part: number, result: TaskResult): void {
    if (!this.open.delete(part)) return;
    this.results[part] = result;
    this.hasFault ||= result.fault !== undefined;
  }

  /** The parts that can run now. */
  assignments(task: FedTask): TaskAssignment[] {
    return [...this.open].map(([part, runs]) => {
      const id = partId(task.id, part);
      return { id, task: { ...this.reading(task, part, runs), id }, consumes: runs };
    });
  }

  /** The result that the task would have had on the file itself. */
  join(): TaskResult {
    const { results } = this;
    const client = this.latest as ChunkEntry;
    const total = (count: keyof TaskResult["counts"]): number => sum(results, ({ counts }) => counts[count]);
    const first = results[0] ?? { startedMs: Date.now(), finishedMs: Date.now() };
    return {
      ...first,
      runs: results.flatMap((result) => result.runs),
      counts: {
        ...client.counts,
        rowsSkipped: client.counts.rowsSkipped + total("rowsSkipped"),
        rowsPruned: total("rowsPruned"),
        pairsScored: total("pairsScored"),
      },
      finishedMs: results.reduce((last, result) => Math.max(last, result.finishedMs), first.finishedMs),
      fault: earliest([client.fault, ...results.map((result) => result.fault)]),
      skipped: earliest([client.skipped, ...results.map((result) => result.skipped)]),
      guesses: [
        ...new Map(results.flatMap(({ guesses = [] }) => guesses).map((guess) => [`${guess}`, guess])).values(),
      ],
      tallies: joinTallies(results),
      hotKeys: results.flatMap((result) => result.hotKeys ?? []),
    };
  }

  private reading(task: FedTask, part: number, runs: readonly FedRun[]): FedTask {
    if (task.kind === "sample") {
      // A probe with no run was either empty or not the client's to send.
      const sent = new Map(runs.map((run) => [run.piece, pieceOf(run)]));
      const probes = task.probes.flatMap((probe, index) => {
        const piece = sent.get(index) ?? (this.latest?.streamedInputs.includes(probe.input) ? undefined : probe.piece);
        return piece ? [{ ...probe, piece }] : [];
      });
      return { ...task, probes };
    }
    // Cut-offs count each split once, so a part needs a number that no other rows have, and the same one each time.
    const split = this.latest?.isWhole ? task.split : (task.split + 1) * 2 ** 32 + part;
    return { ...task, split, pieces: runs.map(pieceOf), bytes: sum(runs, (run) => run.bytes) };
  }
}
