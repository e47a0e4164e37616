import { InputError } from "../../model/errors.js";
import type { Encoder } from "../output/writers.js";

export const encodeParquet: Encoder = () => {
  throw new InputError("BAD_OPTION", "Parquet output is not available");
};
