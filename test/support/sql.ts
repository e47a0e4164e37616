import { join } from "node:path";
import { sql } from "../../services/index.js";
import { folderWith } from "./files.js";
import { written } from "./results.js";

/** A folder of files, with each CSV file among them as a table, and a warehouse of its own. */
export function workspace(files = {}, common = {}) {
  const folder = folderWith(files);
  const names = Object.keys(files).flatMap((file) => /^(\w+)\.(csv|jsonl)$/.exec(file)?.[0] ?? []);
  const table = Object.fromEntries(names.map((file) => [file.split(".")[0], join(folder, file)]));
  const warehouse = join(folder, "warehouse");
  const notices = [];
  const options = { table, warehouse, onNotice: (notice) => notices.push(notice), ...common };
  return {
    folder,
    warehouse,
    notices,
    run: (script, more = {}) => sql(script, { ...options, ...more }),
    /** The last query's CSV lines, without the header. */
    lines: async (script, more = {}) => (await written(sql, script, { ...options, ...more })).split("\n").slice(1, -1),
  };
}
