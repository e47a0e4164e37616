import type { JoinSpec } from "../../model/relational.js";
import type { Operator } from "../operator.js";

export const join: Operator<JoinSpec> = {
  partial() {
    throw new Error("The join operator is not available");
  },
};
