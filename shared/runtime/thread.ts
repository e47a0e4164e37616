/** A pool thread's entry point. It runs one task at a time, and asks the pool's owner for every block. */

import { type MessagePort, parentPort, threadId, workerData } from "node:worker_threads";
import { watchAllocations } from "../kernels/heap.js";
import { fromErrorData, toErrorData } from "../model/errors.js";
import type { Block, BlockStore } from "../model/run.js";
import type { TaskCounts } from "../model/task.js";
import { noCounts } from "../model/task.js";
import { attemptHere } from "./attempt.js";
import { fixedBytes, oversizedBytes, Turn } from "./oversized-tasks.js";
import { type FromThread, movable, type ToThread } from "./thread-messages.js";

const port = parentPort as MessagePort;
const send = (message: FromThread, transfer?: ArrayBuffer[]): void => port.postMessage(message, transfer);

const calls = new Map<number, { resolve(block: Block): void; reject(error: Error): void }>();
let lastCall = 0;

const reply = (): Promise<Block> => new Promise((resolve, reject) => calls.set(lastCall, { resolve, reject }));

const blocks: BlockStore = {
  get(name, isLastUse) {
    send({ type: "get", call: ++lastCall, name, isLastUse });
    return reply();
  },
  async put(name, own) {
    const { block, transfer } = movable(own);
    send({ type: "put", call: ++lastCall, name, block }, transfer);
    await reply();
  },
};

const turn = new Turn(workerData);

function run({ order, functions, access }: Extract<ToThread, { type: "run" }>): void {
  let latest = noCounts();
  const onProgress = (counts: TaskCounts): void => {
    latest = counts;
    send({ type: "progress", counts });
  };
  const takeTurn = (): void => turn.take(threadId, () => onProgress(latest));
  if (fixedBytes(order) > oversizedBytes(order)) takeTurn();
  watchAllocations(oversizedBytes(order), takeTurn);
  attemptHere(order, { blocks, functions, access, onProgress }).then(
    (result) => send({ type: "done", result }),
    (error) => send({ type: "failed", error: toErrorData(error) }),
  );
}

port.on("message", (message: ToThread) => {
  if (message.type === "run") return run(message);
  const call = calls.get(message.call);
  calls.delete(message.call);
  if (message.error) call?.reject(fromErrorData(message.error));
  else call?.resolve(message.block as Block);
});
