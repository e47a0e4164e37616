import type { JobReport } from "../model/report.js";
import { storage } from "./storage/storage.js";

/** Writes `--report FILE`. */
export const writeReport = (path: string, report: JobReport): Promise<void> =>
  storage.writeFile(path, [Buffer.from(`${JSON.stringify(report, null, 2)}\n`)]);
