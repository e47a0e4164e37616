/**
 * A task spills whatever it can cut, but it must hold one row, or one group's list, whole and in several copies. Under a
 * small `--memory` that can be several times its share. So that this is not multiplied by the number of threads, such
 * tasks take turns, and a thread ends after one, which is the only way to give its heap back to the system.
 *
 * A task is known to be one of them when it asks for a single buffer that is larger than its whole share.
 */
import { MIB } from "../model/limits.js";

/** Ordinary rows need no larger buffer, however small the share is. */
export const MAX_ORDINARY_BYTES = 16 * MIB;

const NOBODY = 0;
const PATIENCE_MS = 200;

/** A lock that a pool shares with its threads. It holds the id of the thread whose turn it is. */
export class Turn {
  constructor(readonly holder = new Int32Array(new SharedArrayBuffer(4))) {}

  isHeldBy(threadId: number): boolean {
    return Atomics.load(this.holder, 0) === threadId;
  }

  /** Blocks the calling thread. `onWait` is called now and then, so that the task is not taken to hang. */
  take(threadId: number, onWait: () => void): void {
    for (;;) {
      const holder = Atomics.compareExchange(this.holder, 0, NOBODY, threadId);
      if (holder === NOBODY || holder === threadId) return;
      Atomics.wait(this.holder, 0, holder, PATIENCE_MS);
      onWait();
    }
  }

  /** The pool calls this once a thread has ended, however it did. */
  free(threadId: number): void {
    Atomics.compareExchange(this.holder, 0, threadId, NOBODY);
    Atomics.notify(this.holder, 0);
  }
}
