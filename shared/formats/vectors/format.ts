import { InputError } from "../../model/errors.js";
import type { InputFormat } from "../format.js";

const refuse = (): never => {
  throw new InputError("BAD_OPTION", "This input format is not available");
};

export const npy: InputFormat = { inspect: refuse, read: refuse, lineAt: refuse };
export const fvecs: InputFormat = { inspect: refuse, read: refuse, lineAt: refuse };
export const libsvm: InputFormat = { inspect: refuse, read: refuse, lineAt: refuse };
