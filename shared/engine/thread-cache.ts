/** What a thread keeps from one task for the next task of the same stage: cut-offs, a join's table, prepared vectors. */
import type { Disposable } from "../kernels/arena.js";

const MAX_ENTRIES = 3;
const IDLE_MS = 5000;

const entries = new Map<string, { value: Disposable; timer: NodeJS.Timeout }>();

/** Hands the value over, so that no two tasks share it, and a task that fails does not leave it half updated. */
export function takeCached<T extends Disposable>(key: string): T | undefined {
  const entry = entries.get(key);
  entries.delete(key);
  clearTimeout(entry?.timer);
  return entry?.value as T | undefined;
}

export function putCached(key: string, value: Disposable): void {
  takeCached(key)?.dispose();
  entries.set(key, { value, timer: setTimeout(() => takeCached(key)?.dispose(), IDLE_MS).unref() });
  if (entries.size > MAX_ENTRIES) takeCached([...entries.keys()][0])?.dispose();
}

/** Frees what other stages left, before a task takes its own share of memory. */
export function dropCachedExcept(keyPrefix: string): void {
  for (const key of [...entries.keys()]) if (!key.startsWith(keyPrefix)) takeCached(key)?.dispose();
}

/** Every key starts with this. */
export const stageKey = (job: string, stage: number): string => `${job}/${stage}/`;
