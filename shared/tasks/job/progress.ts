import { sum } from "../../model/collections.js";
import type { Progress } from "../../model/report.js";
import type { Task, TaskCounts } from "../../model/task.js";
import type { JobState } from "./ledger.js";

/** The part of a stage that its map tasks stand for. */
const MAP_SHARE = 0.85;

/** How far a job is, from its results, the tasks that it waits for, and the counts so far of those that are running. */
export function progressOf(
  { plan, results }: JobState,
  pending: readonly Task[],
  running: ReadonlyMap<string, TaskCounts>,
): Progress {
  const stage = pending[0]?.stage ?? plan.stages.length - 1;
  const counts = [...[...results].map(([id, result]) => [id, result.counts] as const), ...running];
  const maps = pending.filter((task) => task.kind === "map" && task.stage === stage);
  const read = sum(counts, ([id, { bytesRead }]) => (id.startsWith(`s${stage}-`) ? bytesRead : 0));
  const unread = sum(maps, (task) =>
    Math.max(0, (task.kind === "map" ? task.bytes : 0) - (running.get(task.id)?.bytesRead ?? 0)),
  );
  const isMapping = maps.length > 0 || pending[0]?.kind === "sample";
  const within = MAP_SHARE * (isMapping ? read / Math.max(1, read + unread) : 1);
  return {
    phase: `${plan.stages[stage].name}: ${isMapping ? "map" : "reduce"}`,
    fraction: pending.length === 0 ? 1 : (stage + within) / plan.stages.length,
    rowsRead: sum(counts, ([, { rowsRead }]) => rowsRead),
    bytesRead: sum(counts, ([, { bytesRead }]) => bytesRead),
  };
}
