/**
 * This thread's instance of the core kernels, and views of its memory.
 *
 * The memory has a fixed size, of which only touched pages are ever resident. It never grows, so a view never goes
 * stale. Kernels keep no state of their own between calls, so tasks and readers may interleave on one thread.
 */
import { readFileSync } from "node:fs";
import { ShardrankError } from "../model/errors.js";
import type { Exports } from "./core.generated.js";
import { MAX_BATCH_ROWS, PADDING_BYTES } from "./layout.js";

/** An address in this thread's heap. */
export type Pointer = number;

/** Just under 2 GiB, so that a pointer is a positive 32-bit integer. */
const HEAP_PAGES = 32_767;

function outOfMemory(): never {
  throw new ShardrankError("OUT_OF_MEMORY", "A task needs more than the 2GB that one thread can address", {
    hint: "Lower --memory or --split-size, or raise --reducers.",
  });
}

export function compileKernels(name: string): WebAssembly.Module {
  return new WebAssembly.Module(readFileSync(new URL(import.meta.resolve(`#dist/kernels/${name}.wasm`))));
}

const memory = new WebAssembly.Memory({ initial: HEAP_PAGES, maximum: HEAP_PAGES });

export const kernels = new WebAssembly.Instance(compileKernels("core"), { env: { memory, abort: outOfMemory } })
  .exports as unknown as Exports;

export const bytes = Buffer.from(memory.buffer);
export const int32s = new Int32Array(memory.buffer);
export const int64s = new BigInt64Array(memory.buffer);
export const float64s = new Float64Array(memory.buffer);

/** A view, not a copy. */
export const bytesAt = (start: Pointer, length: number): Buffer => bytes.subarray(start, start + length);

/** Aligned to 16 bytes, padded, and not cleared. */
export function allocate(length: number): Pointer {
  try {
    return kernels.allocate(Math.min(length + PADDING_BYTES, 2 ** 31 - 1));
  } catch {
    return outOfMemory();
  }
}

export const release = (pointer: Pointer): void => kernels.release(pointer);

/** 0, 1, 2, ...: the selection of every row. */
export const EVERY_ROW: Pointer = allocate(4 * MAX_BATCH_ROWS);
kernels.countUp(EVERY_ROW, MAX_BATCH_ROWS);
