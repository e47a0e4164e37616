import { roomFor } from "../../../kernels/buffer-sizes.js";
import { StepKind } from "../../../kernels/core/expression/operations.js";
import { kernels } from "../../../kernels/heap.js";
import { quoted } from "../../../model/errors.js";
import { formatNested, type Tree } from "../../batch/nested.js";
import { batched, compiled, SPANS, textFrom } from "../batched.js";
import type { Definitions } from "../definition.js";
import { ANY, BadArgument } from "../parameters.js";
import { scalar, specialized } from "../scalar.js";

/** The kernel recurses once or twice for each. */
const MAX_STEPS = 256;

function encodeStep([, name, quotedName, index]: RegExpExecArray): Buffer {
  const text = Buffer.from(name ?? quotedName ?? "");
  const kind = (name ?? quotedName) !== undefined ? StepKind.Name : index ? StepKind.Index : StepKind.Every;
  const size = index ? Math.min(Number(index), 2 ** 31 - 1) : text.length;
  return Buffer.concat([Buffer.from(Int32Array.of(kind, size).buffer), text]);
}

const PATH = compiled((path) => {
  const steps = [...path.slice(1).matchAll(/\.([^.[]+)|\['([^']*)'\]|\[(\d+)\]|\[\*\]/gy)];
  if (path[0] !== "$" || steps.map(([whole]) => whole).join("") !== path.slice(1)) {
    throw new BadArgument("BAD_PATTERN", `${quoted(path)} is not a JSON path`, {
      hint: "Write it as $.name[0].other.",
    });
  }
  if (steps.length > MAX_STEPS)
    throw new BadArgument("BAD_PATTERN", `${quoted(path)} has more than ${MAX_STEPS} steps`);
  return Buffer.concat(steps.map(encodeStep));
});

export const JSON_FUNCTIONS: Definitions = {
  get_json_object: batched([{ ...SPANS, accepts: ANY.accepts }, PATH], "string", (batch, texts, paths) => {
    const { rows, arena } = batch;
    const room = roomFor.jsonScratch(kernels.longestSpan(texts, rows));
    const [scratch, data] = [arena.take(5 * room), arena.take(kernels.totalLength(texts, rows))];
    return textFrom(batch, (to) => kernels.followJsonPaths(texts, paths, rows, scratch, room, data, to));
  }),
  to_json: specialized([1, 1], ([{ type }]) => scalar([ANY], "string", (tree: Tree) => formatNested(tree, type))),
};
