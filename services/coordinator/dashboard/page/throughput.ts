import type { ClusterStatus } from "../../../../shared/cluster/views.js";
import { showBytes } from "../../../../shared/model/quantities.js";
import { bottomLabel, plot, valueAxis } from "./chart.js";
import { html, svg } from "./dom.js";
import { showCount, showDuration } from "./format.js";

type Totals = ClusterStatus["totals"];

const MIN_SPAN_MS = 30_000;
const MAX_SPAN_MS = 300_000;
/** Totals move in steps, as tasks commit, so a rate is taken over several polls. */
const SMOOTHING_SAMPLES = 3;
const HEIGHT = 72;

const SERIES: { field: keyof Totals; title: string; show(value: number): string; base?: number }[] = [
  { field: "rowsRead", title: "Rows read", show: showCount },
  { field: "bytesRead", title: "Bytes read", show: showBytes, base: 1024 },
  { field: "shuffleBytes", title: "Bytes shuffled", show: showBytes, base: 1024 },
];

/** The cluster's rates since the page was opened. Prometheus keeps the longer history. */
export class Throughput {
  private samples: { atMs: number; totals: Totals }[] = [];

  add(totals: Totals, atMs: number): void {
    this.samples = [...this.samples.filter((sample) => sample.atMs > atMs - MAX_SPAN_MS), { atMs, totals }];
  }

  view(): Element[] {
    const nowMs = this.samples.at(-1)?.atMs ?? 0;
    const spanMs = Math.max(MIN_SPAN_MS, nowMs - (this.samples[1]?.atMs ?? nowMs));
    return SERIES.map(({ field, title, show, base }) => {
      const rates = this.rates(field);
      const axis = valueAxis(Math.max(0, ...rates.map(({ rate }) => rate)), HEIGHT, show, base);
      const x = (atMs = nowMs): number => 1 - (nowMs - atMs) / spanMs;
      const line = rates.map(({ atMs, rate }) => `${x(atMs)},${axis.y(rate)}`).join(" ");
      return html(
        "section",
        { class: "card" },
        html("h2", {}, title, html("strong", {}, `${show(Math.round(rates.at(-1)?.rate ?? 0))}/s`)),
        plot(
          `${title} per second`,
          HEIGHT,
          axis.lines,
          svg(
            "svg",
            { viewBox: `0 0 1 ${HEIGHT}`, preserveAspectRatio: "none" },
            svg("polygon", { class: "area", points: `${x(rates[0]?.atMs)},${HEIGHT} ${line} 1,${HEIGHT}` }),
            svg("polyline", { class: "line", points: line }),
          ),
          bottomLabel(0, HEIGHT, `−${showDuration(Math.round(spanMs / 1000) * 1000)}`),
          bottomLabel(1, HEIGHT, "now"),
        ),
      );
    });
  }

  /** A total falls only if Redis lost its data, which counts as no work. */
  private rates(field: keyof Totals): { atMs: number; rate: number }[] {
    return this.samples.slice(1).map(({ atMs, totals }, before) => {
      const from = this.samples[Math.max(0, before + 1 - SMOOTHING_SAMPLES)];
      return { atMs, rate: (1000 * Math.max(0, totals[field] - from.totals[field])) / Math.max(1, atMs - from.atMs) };
    });
  }
}
