import type { AttemptView } from "../../../../shared/cluster/views.js";
import { bottomLabel, percent, plot, ticks } from "./chart.js";
import { html, svg } from "./dom.js";
import { showCount, showDuration, showWorker } from "./format.js";

const LANE_HEIGHT = 18;
const WORKER_GAP = 6;
const LEGEND = {
  mapper: "map",
  reducer: "reduce",
  running: "running",
  discarded: "discarded",
  failed: "failed or lost",
};

interface Span extends AttemptView {
  endMs: number;
}

/** One worker's attempts in as few rows as keep them from overlapping: about one for each thread. */
function lanesOf(spans: readonly Span[]): Span[][] {
  const lanes: Span[][] = [];
  for (const span of spans.toSorted((a, b) => a.startedMs - b.startedMs)) {
    const free = lanes.find((lane) => lane[lane.length - 1].endMs <= span.startedMs);
    if (free) free.push(span);
    else lanes.push([span]);
  }
  return lanes;
}

function describe({ task, worker, state, cause, rowsRead, startedMs, endMs }: Span): string {
  const retry = cause ? `, a retry (${cause})` : "";
  return `${task} on ${worker}: ${state}, ${showDuration(endMs - startedMs)}, ${showCount(rowsRead)} rows${retry}`;
}

/** Every attempt as a bar in its worker's rows. Those with no end yet run up to `untilMs`. */
export function timelineView(attempts: readonly AttemptView[], untilMs: number): Element {
  const spans = attempts.map((attempt): Span => ({ ...attempt, endMs: attempt.finishedMs ?? untilMs }));
  const firstMs = Math.min(...spans.map((span) => span.startedMs));
  const lengthMs = Math.max(1, ...spans.map((span) => span.endMs - firstMs));
  const byRole = spans.toSorted((a, b) => a.role.localeCompare(b.role) || a.worker.localeCompare(b.worker));
  const bar = (span: Span, y: number): Element =>
    svg(
      "rect",
      {
        class: `attempt ${span.role} ${span.state}`,
        x: percent((span.startedMs - firstMs) / lengthMs),
        width: percent(Math.max(0.003, (span.endMs - span.startedMs) / lengthMs)),
        y,
        height: LANE_HEIGHT - 2,
        rx: 2,
      },
      svg("title", {}, describe(span)),
    );

  let height = 0;
  const rows = [...new Set(byRole.map((span) => span.worker))].map((worker) => {
    const lanes = lanesOf(spans.filter((span) => span.worker === worker));
    const top = height;
    height += lanes.length * LANE_HEIGHT + WORKER_GAP;
    return [
      svg("text", { class: "left", x: -8, y: top + LANE_HEIGHT / 2 - 1 }, showWorker(worker), svg("title", {}, worker)),
      lanes.map((lane, place) => lane.map((span) => bar(span, top + place * LANE_HEIGHT))),
    ];
  });
  const grid = ticks(lengthMs, 7)
    .filter((ms) => ms <= lengthMs)
    .map((ms) => [
      svg("line", { class: "grid", x1: percent(ms / lengthMs), x2: percent(ms / lengthMs), y1: 0, y2: height }),
      bottomLabel(ms / lengthMs, height, ms === 0 ? "0" : showDuration(ms)),
    ]);
  const legend = Object.entries(LEGEND).map(([style, text]) => html("span", { class: `key ${style}` }, text));
  return html(
    "section",
    { class: "card timeline" },
    html("h2", {}, "Tasks by worker", html("small", {}, legend)),
    plot("Tasks by worker, over time", height, grid, rows),
  );
}
