import { InputError } from "../../model/errors.js";
import type { InputFormat } from "../format.js";

const refuse = (): never => {
  throw new InputError("BAD_OPTION", "This input format is not available");
};

export const parquet: InputFormat = { inspect: refuse, read: refuse, lineAt: refuse };
