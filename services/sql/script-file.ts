import { readFile } from "node:fs/promises";
import { buffer } from "node:stream/consumers";
import { InputError } from "../../shared/model/errors.js";

/** The text of `-f FILE`, or of stdin for `-`. */
export async function readScript(path: string): Promise<string> {
  try {
    const bytes = await (path === "-" ? buffer(process.stdin) : readFile(path));
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch (cause) {
    throw new InputError("UNREADABLE_INPUT", `Cannot read the script ${path}: ${(cause as Error).message}`, { cause });
  }
}
