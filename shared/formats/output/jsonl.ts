import { toJson } from "../../engine/batch/json.js";
import { concatenate, repeatText, spanStart } from "../../engine/batch/vector.js";
import { bytesAt, kernels } from "../../kernels/heap.js";
import { typedCells } from "./result.js";
import type { Encoder } from "./writers.js";

export const encodeJsonl: Encoder = async function* (result, settled) {
  const labels = settled.map(({ name }, index) => `${index === 0 ? "{" : ","}${JSON.stringify(name)}:`);
  for await (const { rows, columns, arena } of typedCells(result, settled)) {
    const parts = columns.flatMap((cells, index) => [
      repeatText(labels[index], rows, arena),
      toJson(cells, settled[index].type, rows, arena),
    ]);
    const lines = concatenate([...parts, repeatText("}\n", rows, arena)], rows, arena);
    yield bytesAt(spanStart(lines, 0), kernels.totalLength(lines, rows));
  }
};
