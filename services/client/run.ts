import { InputError } from "../../shared/model/errors.js";
import type { JobOptions } from "../../shared/model/options.js";
import type { Plan } from "../../shared/model/plan.js";
import type { Outcome } from "../../shared/model/runner.js";

export async function runOnCluster(_plan: Plan, _options: JobOptions): Promise<Outcome> {
  throw new InputError("BAD_OPTION", "--cluster is not available");
}

/** Leaves a job with the cluster, and returns its id. */
export async function detachOnCluster(_plan: Plan, _options: JobOptions): Promise<string> {
  throw new InputError("BAD_OPTION", "--detach is not available");
}
