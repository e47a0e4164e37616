/** The coordinator's half of streamed input: it deals a chunk's rows into batches, and puts them on the map queue. */

import { randomBytes } from "node:crypto";
import { splitChunk } from "../../../shared/cluster/chunk-codec.js";
import { handlingOf } from "../../../shared/cluster/job/streaming.js";
import type { ChunkEntry, FedRun, InputRequest, JobSpec } from "../../../shared/cluster/protocol.js";
import { decodeBlock } from "../../../shared/formats/block-codec.js";
import { range, sum } from "../../../shared/model/collections.js";
import { InputError, ShardrankError } from "../../../shared/model/errors.js";
import { KIB } from "../../../shared/model/limits.js";
import { type Block, blockBytes, blockName } from "../../../shared/model/run.js";
import { stageOf } from "../../../shared/tasks/broadcast.js";
import { keyColumns } from "../../../shared/tasks/stream/columns.js";
import { dealByKey } from "../../../shared/tasks/stream/deal.js";
import type { Chunk, PieceBlock } from "../../../shared/tasks/stream/read-chunks.js";
import type { JobDriver, Surroundings } from "../driver.js";
import { chunkHeader, parse } from "./schemas.js";

/** How long a request waits for the mappers to make room before it is sent back. */
const HOLD_MS = 5000;
/** How long other jobs may keep a stream out of the budget before it fails. */
const BUSY_MS = 30_000;
/** A smaller batch costs more as a task than it gains. */
const MIN_BATCH_BYTES = 256 * KIB;
/** A batch past this many times its share holds a hot key, and is cut into several. */
const HOT_SHARE = 1.5;

/** One piece's rows in one batch. */
type Portion = Omit<PieceBlock, "block"> & { blocks: Block[] };

const bytesOf = (portions: readonly Portion[]): number => sum(portions, ({ blocks }) => sum(blocks, blockBytes));

function decodeChunk(body: Buffer): Omit<Chunk, "blocks"> & { portions: Portion[] } {
  try {
    const { header, blocks } = splitChunk(body);
    const { protocol: _, pieces, ...reading } = parse(chunkHeader, header);
    const portions: Portion[] = [];
    for (const [index, piece] of pieces.entries()) {
      if (portions.at(-1)?.piece !== piece.piece) portions.push({ ...piece, blocks: [] });
      portions[portions.length - 1].blocks.push(decodeBlock(blocks[index], `${index} of the chunk`));
    }
    return { ...reading, portions };
  } catch (error) {
    throw new InputError("BAD_REQUEST", `The chunk cannot be read: ${(error as Error).message}`);
  }
}

/** Cuts between blocks, so each key's rows stay in order. */
function cut(portions: readonly Portion[], mostBytes: number): Portion[][] {
  const batches: Portion[][] = [];
  let bytes = Number.POSITIVE_INFINITY;
  for (const { blocks, ...piece } of portions) {
    for (const block of blocks) {
      if (bytes >= mostBytes) {
        batches.push([]);
        bytes = 0;
      }
      const batch = batches[batches.length - 1];
      if (batch.at(-1)?.piece !== piece.piece) batch.push({ ...piece, blocks: [] });
      batch[batch.length - 1].blocks.push(block);
      bytes += blockBytes(block);
    }
  }
  return batches;
}

async function deal(portions: Portion[], task: InputRequest["task"], spec: JobSpec): Promise<Portion[][]> {
  const count = Math.min(spec.shape.mapSlots, Math.floor(bytesOf(portions) / MIN_BATCH_BYTES));
  if (task.kind !== "map" || count <= 1) return cut(portions, Number.MAX_VALUE);
  const stage = stageOf(spec.plan, task);
  const keys = { columns: stage.inputs[task.input].columns.length, keyColumns: keyColumns(stage, task.input), count };
  const share = bytesOf(portions) / count;
  if (keys.keyColumns.length === 0) return cut(portions, share);
  const batches = range(count).map((): Portion[] => []);
  for (const portion of portions) {
    for (const [index, blocks] of (await dealByKey(portion.blocks, keys)).entries())
      batches[index].push({ ...portion, blocks });
  }
  return batches.flatMap((batch) => cut(batch, bytesOf(batch) > HOT_SHARE * share ? share : Number.MAX_VALUE));
}

interface ChunkPlace {
  generation: number;
  task: string;
  sequence: number;
}

/** Does nothing with a chunk that the job already has, so the client can always send one again. */
export async function acceptChunk(
  driver: JobDriver,
  { store }: Surroundings,
  place: ChunkPlace,
  body: Buffer,
): Promise<void> {
  const { generation, sequence } = place;
  const { id: job, spec } = driver;
  const asked = (): InputRequest | undefined => {
    const input = driver.isOver ? undefined : driver.work?.input;
    return input?.generation === generation && input.task.id === place.task && input.next === sequence
      ? input
      : undefined;
  };
  await store.noteContact(job);
  if (!asked()) await driver.advance();
  await driver.until(() => !asked() || driver.work?.hasRoom === true, HOLD_MS);
  const { task } = asked() ?? {};
  if (!task) {
    const { history } = driver;
    if (history.generation === generation && sequence < (history.feeds.get(place.task)?.chunks ?? 0)) return;
    throw new ShardrankError("STALE_ATTEMPT", "The job does not want this chunk");
  }
  if (!driver.work?.hasRoom) throw new ShardrankError("SLOW_DOWN", "The mappers have not caught up");

  const { portions, ...reading } = decodeChunk(body);
  const handling = handlingOf(task, spec);
  const id = `${task.id}-chunk${sequence}`;
  const attempt = `${id}-${randomBytes(5).toString("hex")}`;
  const blocks = store.blocksFor({ job, generation, budgetBytes: spec.budgetBytes, isInput: true });
  const stored: Promise<void>[] = [];
  const dealt = handling.isWhole ? [portions] : await deal(portions, task, spec);
  const batches = dealt.map((batch) =>
    batch.map(({ blocks: own, ...piece }): FedRun => {
      const name = `${attempt}-r${stored.length}`;
      const sizes = { blocks: own.length, rows: sum(own, (block) => block.rows), bytes: sum(own, blockBytes) };
      stored.push(...own.map((block, index) => blocks.put(blockName(name, index), block)));
      return { ...piece, ...sizes, name, partition: 0 };
    }),
  );
  try {
    await Promise.all(stored);
  } catch (error) {
    await blocks.discard();
    const { code } = error as ShardrankError;
    if (code === "SHUFFLE_BUSY" && performance.now() - driver.activeAt < BUSY_MS) {
      throw new ShardrankError("SLOW_DOWN", "The shuffle budget is in use");
    }
    if (["SHUFFLE_BUSY", "SHUFFLE_FULL", "SPILL_FAILED"].includes(code)) await driver.fail(error as Error);
    throw error;
  }
  const entry: ChunkEntry = { ...reading, ...handling, type: "chunk", task: task.id, sequence, batches };
  if ((await store.commit({ job, generation }, { entry: { ...entry, id, attempt } })) === "discarded")
    await blocks.discard();
  await driver.advance();
}
