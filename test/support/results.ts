import { readFileSync } from "node:fs";
import { join } from "node:path";
import { folderWith } from "./files.js";

/** What a library command, such as `top`, writes to a file. */
export async function written(command, input, options, name = "result.csv") {
  const output = join(folderWith(), name);
  await command(input, { ...options, output });
  return readFileSync(output, "utf8");
}

/** One field of every row of a job. */
export const pluck = async (job, field) => (await job).rows.map((row) => row[field]);
