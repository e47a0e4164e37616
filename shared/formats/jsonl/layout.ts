import type { JsonFraming } from "../../kernels/core/json/constants.js";
import type { RecordsLayout } from "../text/preamble.js";
import type { JsonShape } from "./shape.js";

export interface JsonLayout extends RecordsLayout {
  framing: JsonFraming;
  /** What a sample showed. In a table it is kept only where the rest of the file has yet to be checked against it. */
  shape?: JsonShape;
}
