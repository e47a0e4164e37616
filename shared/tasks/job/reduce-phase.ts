import { range, sum } from "../../model/collections.js";
import type { RankSpec } from "../../model/plan.js";
import type { Run } from "../../model/run.js";
import type { Boundary, GroupCount, ReduceTask } from "../../model/task.js";
import type { FinishedStage, Ledger } from "./ledger.js";
import type { MapPhase } from "./map-phase.js";

const groupOf = ({ key, groupBytes }: Boundary): string => key.slice(0, 2 * groupBytes);

const cutsGroup = (boundary: Boundary): boolean => boundary.key !== groupOf(boundary);

/**
 * Where each partition's numbering starts. A boundary inside a hot group leaves the next partition needing to know how
 * many of the group's rows came before, so a census counts them. With one global group, the runs' sizes already say.
 */
function resumePoints(
  spec: RankSpec,
  boundaries: readonly Boundary[],
  tasks: readonly ReduceTask[],
  ledger: Ledger,
): (GroupCount | undefined)[] | undefined {
  const sizesSuffice = spec.group.length === 0 && (spec.ties === "row_number" || spec.ties === "rank");
  const counted = tasks.filter((_, before) => !sizesSuffice && boundaries[before] && cutsGroup(boundaries[before]));
  const censuses = ledger.findAll(
    counted.map((task): ReduceTask => ({ ...task, kind: "census", id: `${task.id}-census`, isLastUse: false })),
  );
  if (!censuses) return undefined;

  const points: (GroupCount | undefined)[] = [undefined];
  for (const [before, boundary] of boundaries.entries()) {
    const group = groupOf(boundary);
    const own = sizesSuffice
      ? { group, rows: sum(tasks[before].runs, (run) => run.rows), ties: 0 }
      : censuses.find(({ task }) => task.partition === before)?.result.lastGroup;
    const parts = [points[before], own].filter((part): part is GroupCount => part?.group === group);
    points.push({ group, rows: sum(parts, (part) => part.rows), ties: sum(parts, (part) => part.ties) });
  }
  return points;
}

/** Gives each partition's runs to one reducer. A stage with no shuffle is finished already. */
export function reducePhase(
  index: number,
  { maps, partitions, boundaries = [], notes }: MapPhase,
  ledger: Ledger,
): FinishedStage | undefined {
  const { operator, partitioning, inputs } = ledger.state.plan.stages[index];
  const shuffled = maps.flatMap(({ result }) => result.runs);
  if (partitioning.kind === "none") {
    const isOrdered = inputs.every(({ source }) => "table" in source || ledger.outputOf(source.stage).isOrdered);
    return { output: { runs: shuffled, partitions, isOrdered }, maps, reduces: [], notes };
  }

  const runs: Run[][] = range(partitions).map(() => []);
  for (const run of shuffled) runs[run.partition].push(run);
  let tasks = runs.map(
    (own, partition): ReduceTask => ({
      kind: "reduce",
      id: `s${index}-reduce${partition}`,
      stage: index,
      partition,
      runs: own,
      isLastUse: true,
    }),
  );
  const splitGroups = new Set(boundaries.filter(cutsGroup).map(groupOf)).size;
  if (splitGroups > 0 && operator.kind === "rank" && (operator.numbered || operator.limit !== undefined)) {
    const points = resumePoints(operator, boundaries, tasks, ledger);
    if (!points) return undefined;
    tasks = tasks.map((task) => ({ ...task, resume: points[task.partition] }));
    if (operator.group.length > 0) notes.push(`Hot keys split across reducers by range: ${splitGroups}`);
  }
  // The first reducer always runs, since a global aggregate has a row even when its input has none.
  const reduces = ledger.findAll(tasks.filter((task) => task.runs.length > 0 || task.partition === 0));
  if (!reduces) return undefined;
  const isOrdered = partitioning.kind !== "hash" || partitions === 1;
  return {
    output: { runs: reduces.flatMap(({ result }) => result.runs), partitions, isOrdered },
    maps,
    reduces,
    notes,
  };
}
