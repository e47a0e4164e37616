import type { AggregateSpec } from "../../model/relational.js";
import type { Operator } from "../operator.js";

export const aggregate: Operator<AggregateSpec> = {
  partial() {
    throw new Error("The aggregate operator is not available");
  },
};
