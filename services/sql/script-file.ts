import { buffer } from "node:stream/consumers";
import { InputError } from "../../shared/model/errors.js";
import { parseLocation } from "../../shared/runtime/storage/locations.js";
import { storage } from "../../shared/runtime/storage/storage.js";

async function readScriptFile(path: string): Promise<Uint8Array> {
  return (await storage.readFile(path)) ?? Promise.reject(new Error("there is no such file"));
}

/** The text of `-f FILE`, or of stdin for `-`. */
export async function readScript(path: string): Promise<string> {
  try {
    const bytes = await (path === "-" ? buffer(process.stdin) : readScriptFile(parseLocation(path)));
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch (cause) {
    throw new InputError("UNREADABLE_INPUT", `Cannot read the script ${path}: ${(cause as Error).message}`, { cause });
  }
}
