import { statSync } from "node:fs";
import { sum } from "../../shared/model/collections.js";
import { resourcesFor } from "../../shared/runtime/resources.js";
import { INLINE_BYTES, pool } from "../local/pool.js";
import type { JobFlags } from "./job-options.js";

function sizeOf(path: string): number {
  try {
    return statSync(path).size;
  } catch {
    return 0;
  }
}

/** For input that is plainly large, starts the threads now, so that they load while this one loads and plans. */
export function warmThreadsFor(paths: readonly string[], flags: JobFlags): void {
  if (flags.cluster || flags.explain) return;
  const useful = Math.floor(sum(paths, sizeOf) / INLINE_BYTES);
  if (useful > 0) pool.warm(Math.min(useful + 1, resourcesFor(flags).threads));
}
