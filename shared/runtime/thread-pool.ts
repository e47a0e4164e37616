import { Worker } from "node:worker_threads";
import { fromErrorData, ShardrankError, toErrorData } from "../model/errors.js";
import type { BlockStore } from "../model/run.js";
import type { TaskResult } from "../model/task.js";
import type { TaskOrder } from "../tasks/order.js";
import type { AttemptPorts } from "./attempt.js";
import { Turn } from "./oversized-tasks.js";
import { type FromThread, movable, type ToThread } from "./thread-messages.js";

/** Rows live in the WebAssembly heap. V8's nursery would otherwise grow to 48 MB on each thread, outside `--memory`. */
const RESOURCE_LIMITS = { maxYoungGenerationSizeMb: 12 };

/**
 * Threads that run tasks, started on demand and kept warm. It never queues: the caller decides how many tasks run at
 * once. Idle threads do not keep the process alive.
 */
export class ThreadPool {
  private readonly idle = new Map<Worker, NodeJS.Timeout | undefined>();
  private readonly turn = new Turn();

  /** A thread that has been idle for `idleMs` ends, and gives its memory back. */
  constructor(private readonly idleMs?: number) {}

  /** Starts threads ahead of need, since one takes some 30 ms to load. */
  warm(threads: number): void {
    while (this.idle.size < threads) this.rest(this.start());
  }

  /** Aborting ends the thread, which stops even a task that hangs. So does a failure, after which its heap is suspect. */
  async run(order: TaskOrder, ports: AttemptPorts): Promise<TaskResult> {
    ports.signal?.throwIfAborted();
    const [worker = this.start()] = this.idle.keys();
    this.wake(worker);
    try {
      const result = await attemptOn(worker, order, ports);
      if (this.turn.isHeldBy(worker.threadId)) await worker.terminate();
      else this.rest(worker);
      return result;
    } catch (error) {
      void worker.terminate();
      throw error;
    }
  }

  async close(): Promise<void> {
    await Promise.all([...this.idle.keys()].map((worker) => this.retire(worker)));
  }

  private start(): Worker {
    const worker = new Worker(new URL(import.meta.resolve("#thread")), {
      execArgv: [],
      resourceLimits: RESOURCE_LIMITS,
      workerData: this.turn.holder,
    });
    const { threadId } = worker;
    return worker.on("error", () => this.retire(worker)).on("exit", () => this.turn.free(threadId));
  }

  private rest(worker: Worker): void {
    worker.unref();
    this.idle.set(worker, this.idleMs ? setTimeout(() => this.retire(worker), this.idleMs).unref() : undefined);
  }

  private wake(worker: Worker): void {
    clearTimeout(this.idle.get(worker));
    this.idle.delete(worker);
    worker.ref();
  }

  private retire(worker: Worker): Promise<number> {
    this.wake(worker);
    return worker.terminate();
  }
}

async function answer(
  worker: Worker,
  message: Extract<FromThread, { call: number }>,
  blocks: BlockStore,
): Promise<void> {
  const send = (reply: ToThread, transfer?: ArrayBuffer[]): void => worker.postMessage(reply, transfer);
  const { call, name } = message;
  try {
    if (message.type === "put") {
      await blocks.put(name, message.block);
      send({ type: "reply", call });
    } else {
      const { block, transfer } = movable(await blocks.get(name, message.isLastUse));
      send({ type: "reply", call, block }, transfer);
    }
  } catch (error) {
    send({ type: "reply", call, error: toErrorData(error) });
  }
}

async function attemptOn(
  worker: Worker,
  order: TaskOrder,
  { blocks, signal, onProgress, functions, access }: AttemptPorts,
): Promise<TaskResult> {
  let resolve: (result: TaskResult) => void;
  let reject: (error: unknown) => void;
  const ended = new Promise<TaskResult>((...settlers) => {
    [resolve, reject] = settlers;
  });
  const onMessage = (message: FromThread): void => {
    if (message.type === "done") resolve(message.result);
    else if (message.type === "failed") reject(fromErrorData(message.error));
    else if (message.type === "progress") onProgress?.(message.counts);
    else void answer(worker, message, blocks);
  };
  const onError = (error: Error): void => reject(error);
  const onExit = (): void => reject(new ShardrankError("THREAD_DIED", "A thread ended in the middle of its task"));
  const onAbort = (): void => reject(signal?.reason);
  worker.on("message", onMessage).on("error", onError).on("exit", onExit);
  signal?.addEventListener("abort", onAbort);
  worker.postMessage({ type: "run", order, functions, access } satisfies ToThread);
  try {
    return await ended;
  } finally {
    worker.off("message", onMessage).off("error", onError).off("exit", onExit);
    signal?.removeEventListener("abort", onAbort);
  }
}
