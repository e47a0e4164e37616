import { showBytes } from "../../../../shared/model/quantities.js";
import type { StageReport } from "../../../../shared/model/report.js";
import { bottomLabel, percent, plot, valueAxis } from "./chart.js";
import { html, svg } from "./dom.js";
import { showCount, showDuration, showShare, showWorker } from "./format.js";
import { literal, meter, table } from "./parts.js";

const HEIGHT = 104;
const MAX_LABELS = 12;
/** The largest partition is marked once its reducer has this many times the median's work. */
const MARKED_SKEW = 2;

function partitionsView({ partitions, skewRatio }: StageReport): Element {
  const most = Math.max(...partitions.map(({ rows }) => rows));
  const axis = valueAxis(most, HEIGHT, showCount);
  const slot = 1 / partitions.length;
  const bars = partitions.map(({ rows, bytes }, place) => [
    svg(
      "rect",
      {
        class: rows === most && skewRatio >= MARKED_SKEW ? "partition hot" : "partition",
        x: percent((place + 0.12) * slot),
        width: percent(0.76 * slot),
        y: axis.y(rows),
        height: HEIGHT - axis.y(rows),
      },
      svg("title", {}, `Partition ${place}: ${rows} rows, ${showBytes(bytes)}`),
    ),
    place % Math.ceil(partitions.length / MAX_LABELS) === 0 && bottomLabel((place + 0.5) * slot, HEIGHT, `${place}`),
  ]);
  return html(
    "div",
    {},
    html("h3", {}, `Rows by partition, skew ${skewRatio.toFixed(1)}×`),
    plot("Rows by partition", HEIGHT, axis.lines, bars),
  );
}

const shareCell = (share: number): Element =>
  html("span", { class: "share" }, meter(share, "Share of rows"), showShare(share));

/** A finished stage: where its rows went, which keys sent them, and which tasks took longest. */
export function stageView(stage: StageReport): Element {
  const { hottestKeys, slowestTasks, notes } = stage;
  const keys = hottestKeys.map((hot) => [literal(hot.key), shareCell(hot.share), shareCell(hot.shuffledShare)]);
  const tasks = slowestTasks.map(({ id, worker = "", milliseconds }) => [
    literal(id),
    html("code", { title: worker }, showWorker(worker, 19)),
    showDuration(milliseconds),
  ]);
  const summary = [
    `${stage.mapTasks} map in ${showDuration(stage.mapMilliseconds)}`,
    `${stage.reduceTasks} reduce in ${showDuration(stage.reduceMilliseconds)}`,
    `${showCount(stage.rowsRead)} rows read, ${showCount(stage.rowsPruned)} pruned, ${showCount(stage.shuffleRows)} shuffled`,
  ];
  return html(
    "section",
    { class: "card stage" },
    html("h2", {}, `Stage: ${stage.name}`, html("small", {}, summary.join(" · "))),
    html(
      "div",
      { class: "columns" },
      stage.shuffleRows > 0 && partitionsView(stage),
      keys.length > 0 && html("div", { class: "keys" }, table(["Hot key", "Of rows", "After pruning"], keys)),
      html("div", { class: "tasks" }, table(["Slowest task", "Worker", "Time"], tasks)),
    ),
    notes.length > 0 && html("ul", { class: "notes" }, ...notes.map((note) => html("li", {}, note))),
  );
}
