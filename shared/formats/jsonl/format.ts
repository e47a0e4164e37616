import type { InputFormat } from "../format.js";
import { countLines } from "../text/byte-stream.js";
import { inspectJson, uniteJson } from "./inspect.js";
import type { JsonLayout } from "./layout.js";
import { readJson } from "./read.js";

export const jsonl: InputFormat<JsonLayout> = {
  inspect: inspectJson,
  unite: uniteJson,
  read: readJson,
  lineAt: countLines,
};
