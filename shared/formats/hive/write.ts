import { InputError } from "../../model/errors.js";
import type { Encoder } from "../output/writers.js";

export const encodeHive: Encoder = () => {
  throw new InputError("BAD_OPTION", "Hive output is not available");
};
