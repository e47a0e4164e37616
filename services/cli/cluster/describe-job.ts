/** Jobs as text. Names, keys and paths are users' text, so every cell is made printable. */
import type { JobDetail, JobSummary } from "../../../shared/cluster/views.js";
import { printable } from "../../../shared/model/printable.js";
import { showBytes } from "../../../shared/model/quantities.js";
import type { StageReport } from "../../../shared/model/report.js";

const count = (amount: number): string => Math.round(amount).toLocaleString("en");
const percent = (share: number): string => `${(100 * share).toFixed(1)}%`;
const seconds = (milliseconds: number): string => `${(Math.max(0, milliseconds) / 1000).toFixed(2)} s`;
const elapsed = ({ createdMs, finishedMs = Date.now() }: JobSummary): string => seconds(finishedMs - createdMs);

async function aligned(table: readonly string[][], indent = ""): Promise<string> {
  // The bundle is CommonJS, where only `import()` gets at the default export of an ES module.
  const { default: stringWidth } = await import("string-width");
  const rows = table.map((row) => row.map(printable));
  const widths = rows[0].map((_, column) => Math.max(...rows.map((row) => stringWidth(row[column] ?? ""))));
  const padded = (cell: string, column: number): string => cell + " ".repeat(widths[column] - stringWidth(cell));
  return rows.map((row) => `${indent}${row.map(padded).join("  ").trimEnd()}\n`).join("");
}

function statusOf({ state, waitingFor, progress }: JobSummary): string {
  if (state !== "running") return state;
  return waitingFor ? `running, waiting for ${waitingFor}` : `running, ${Math.floor(100 * progress.fraction)}%`;
}

export function listJobs(jobs: readonly JobSummary[]): Promise<string> {
  const rows = jobs.map((job) => [
    job.id,
    statusOf(job),
    new Date(job.createdMs).toISOString(),
    elapsed(job),
    job.name,
  ]);
  return aligned([["ID", "STATE", "STARTED", "TIME", "NAME"], ...rows]);
}

/** Where a stage's rows went, which keys and tasks were the heaviest, and what was done about it. */
async function describeStage(stage: StageReport, index: number): Promise<string> {
  const largest = Math.max(...stage.partitions.map((partition) => partition.rows));
  const facts = [
    [
      "Map",
      `${count(stage.mapTasks)} tasks in ${seconds(stage.mapMilliseconds)}, ${count(stage.rowsRead)} rows read, ${count(stage.rowsPruned)} pruned`,
    ],
    ["Shuffle", `${count(stage.shuffleRows)} rows, ${showBytes(stage.shuffleBytes)}`],
    [
      "Skew",
      `${stage.skewRatio.toFixed(2)} times the median, with ${count(largest)} rows in the largest of ${stage.partitions.length} partitions`,
    ],
    [
      "Reduce",
      `${count(stage.reduceTasks)} tasks in ${seconds(stage.reduceMilliseconds)}, ${count(stage.rowsWritten)} rows written`,
    ],
    ...stage.notes.map((note) => ["Note", note]),
  ];
  const keys = stage.hottestKeys.map((hot) => [
    hot.key,
    count(hot.rows),
    percent(hot.share),
    percent(hot.shuffledShare),
  ]);
  const tasks = stage.slowestTasks.map((task) => [task.id, seconds(task.milliseconds), task.worker ?? ""]);
  const tables = [
    facts,
    keys.length > 0 ? [["Hottest key", "Rows", "Before pruning", "After pruning"], ...keys] : [],
    tasks.length > 0 ? [["Slowest task", "Time", "Worker"], ...tasks] : [],
  ];
  const body = await Promise.all(tables.filter((table) => table.length > 0).map((table) => aligned(table, "  ")));
  return `Stage ${index + 1}: ${printable(stage.name)}\n${body.join("\n")}`;
}

export async function describeJob(job: JobDetail): Promise<string> {
  const { progress, error, report } = job;
  const facts = [
    ["Job", job.id],
    ["Name", job.name],
    ["State", statusOf(job)],
    ["Phase", job.state === "running" ? progress.phase : ""],
    ["Started", new Date(job.createdMs).toISOString()],
    ["Time", elapsed(job)],
    ["Read", `${count(progress.rowsRead)} rows, ${showBytes(progress.bytesRead)}`],
    ["Written", report ? `${count(report.rowsWritten)} rows` : ""],
    ["Skipped", report?.rowsSkipped ? `${count(report.rowsSkipped)} rows, the first at ${report.firstSkipped}` : ""],
    ["Spilled", report?.spillBytes ? showBytes(report.spillBytes) : ""],
    ["Retries", count(job.retries)],
    ["Error", error?.message ?? ""],
    ["Remedy", error?.hint ?? ""],
  ];
  const sections = [aligned(facts.filter(([, text]) => text !== "")), ...job.stages.map(describeStage)];
  return (await Promise.all(sections)).join("\n");
}
