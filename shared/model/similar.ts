import type { JobOptions } from "./options.js";

export interface SimilarOptions extends JobOptions {
  k?: number;
}

export interface SimilarSpec {
  kind: "similar";
}
