import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const tracked = new Set<string>();

function removeAll(): void {
  for (const path of tracked) removeTemporary(path);
}

/** Sees to it that a path is removed even if the process exits first, as it does on Ctrl-C. */
export function trackTemporary(path: string): string {
  if (tracked.size === 0) process.on("exit", removeAll);
  tracked.add(path);
  return path;
}

export function removeTemporary(path: string): void {
  if (!tracked.delete(path)) return;
  if (tracked.size === 0) process.off("exit", removeAll);
  try {
    rmSync(path, { recursive: true, force: true });
  } catch {
    // It could not be made in the first place, and that error is the one to report.
  }
}

/** A private folder under the system's temporary one. */
export const makeTemporaryFolder = (): string => trackTemporary(mkdtempSync(join(tmpdir(), "shardrank-")));

export const uniqueName = (): string => `${process.pid.toString(36)}-${Math.random().toString(36).slice(2, 10)}`;
