import { JsonFraming } from "../../kernels/core/json/constants.js";
import { bytes, type Pointer } from "../../kernels/heap.js";
import { MAX_BATCH_ROWS } from "../../kernels/layout.js";
import type { ReadOptions } from "../../model/options.js";
import type { FileInfo, FileSource } from "../../model/table.js";
import type { InspectContext, Inspection } from "../format.js";
import { isSeekable } from "../text/byte-stream.js";
import { HEAD_BYTES } from "../text/head.js";
import { linesToSkip, lookAtStart } from "../text/preamble.js";
import type { RecordError, TextWindow } from "../text/text-window.js";
import type { JsonLayout } from "./layout.js";
import { JsonScanner } from "./scanner.js";
import { columnsOfShape } from "./shape.js";

const BATCHES_BETWEEN_PAUSES = 256;

/** A first line that is left open, with no new object on the next, is the start of an indented object. */
function framingOf(window: TextWindow, start: Pointer): JsonFraming {
  const text = bytes.toString("latin1", start, Math.min(window.end, start + HEAD_BYTES)).trimStart();
  if (text.startsWith("[")) return JsonFraming.Array;
  const [first, second = "{"] = text.split("\n", 2).map((line) => line.trim());
  const isIndented = /^\{(.*[,[{])?$/.test(first) && (/^["}]/.test(second) || first.endsWith("["));
  return isIndented ? JsonFraming.Sequence : JsonFraming.Lines;
}

/** Learns the keys and their types from the first `sampleBytes`, or more if those hold no row. */
export function inspectJson(
  file: FileInfo,
  options: ReadOptions,
  files: FileSource,
  { text, sampleBytes, signal }: InspectContext,
): Promise<Inspection<JsonLayout>> {
  return lookAtStart({ ...file, layout: text }, files, linesToSkip(options), async (window, start) => {
    const framing = framingOf(window, start);
    const dataStart = window.offsetOf(start);
    const scanner = new JsonScanner(framing);
    let firstFault: RecordError | undefined;
    let [rows, batches, isSampled] = [0, 0, false];
    window.expect(sampleBytes);
    try {
      const scan = scanner.batches({
        window,
        start,
        end: Number.POSITIVE_INFINITY,
        maxRows: MAX_BATCH_ROWS,
        reject(complaint, line) {
          firstFault ??= window.errorAt(line, complaint);
          if (options.onBadRow !== "skip") throw firstFault;
        },
      });
      for await (const count of scan) {
        rows += count;
        isSampled = rows > 0 && !window.isLast && window.offsetOf(window.end) >= sampleBytes;
        if (isSampled) break;
        if (++batches % BATCHES_BETWEEN_PAUSES === 0) await new Promise(setImmediate);
        signal?.throwIfAborted();
      }
      if (rows === 0 && firstFault) throw firstFault;
      const shape = scanner.paths.shape();
      return {
        columns: columnsOfShape(shape),
        layout: { ...text, dataStart, dateFormat: options.dateFormat, framing },
        shape,
        splittable: isSeekable(text) && framing === JsonFraming.Lines,
        isSampled,
        hasNoRows: rows === 0,
      };
    } finally {
      scanner.dispose();
    }
  });
}
