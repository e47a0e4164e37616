/** Small pieces that several views share. */
import { type Child, html } from "./dom.js";

/** Labelled values in a row. Those with `isAlarming` set stand out. */
export const figures = (...items: [label: string, value: string, isAlarming?: boolean][]): Element =>
  html(
    "dl",
    { class: "figures" },
    items.map(([label, value, isAlarming]) =>
      html("div", { class: isAlarming === true && "alarming" }, html("dt", {}, label), html("dd", {}, value)),
    ),
  );

export function table(headings: readonly string[], rows: readonly Child[][]): Element {
  const line = (cell: "th" | "td", cells: readonly Child[]): Element =>
    html("tr", {}, ...cells.map((content) => html(cell, {}, content)));
  return html(
    "table",
    {},
    html("thead", {}, line("th", headings)),
    html("tbody", {}, ...rows.map((row) => line("td", row))),
  );
}

/** A user's text, such as a key. A long one is cut short on screen, and whole in its tooltip. */
export const literal = (text: string): Element => html("code", { title: text }, text);

export const meter = (fraction: number, label: string): Element =>
  html("progress", { value: fraction, "aria-label": label });

export const badge = (state: string): Element => html("span", { class: `badge ${state}` }, state);
