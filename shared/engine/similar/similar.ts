import type { SimilarSpec } from "../../model/similar.js";
import type { Operator } from "../operator.js";

export const similar: Operator<SimilarSpec> = {
  partial() {
    throw new Error("The similar operator is not available");
  },
};
