import type { JsonFraming } from "../../kernels/core/json/constants.js";
import type { JsonShape } from "../../model/inference.js";
import type { RecordsLayout } from "../text/preamble.js";
import type {} from "./shape.js";

export interface JsonLayout extends RecordsLayout {
  framing: JsonFraming;
  /** The shape that the table's columns assume, if the file has rows that have yet to be checked against it. */
  shape?: JsonShape;
}
