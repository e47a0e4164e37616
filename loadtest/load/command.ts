/** What the load and chaos commands share. */
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { InvalidArgumentError } from "commander";

export function positive(text: string): number {
  const value = Number(text);
  if (value > 0 && Number.isFinite(value)) return value;
  throw new InvalidArgumentError("It must be a number above 0.");
}

/** Runs a whole command with a folder that goes when the process does, also on Ctrl-C. */
export async function inScratchFolder(command: (folder: string) => Promise<void>): Promise<never> {
  const folder = mkdtempSync(join(tmpdir(), "shardrank-load-"));
  process.on("exit", () => rmSync(folder, { recursive: true, force: true }));
  for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));
  await command(folder);
  // A hung job would keep the process alive.
  process.exit();
}
