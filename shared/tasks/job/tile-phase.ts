import type { Ledger } from "./ledger.js";
import { type MapPhase, mapPhase } from "./map-phase.js";

/** The map tasks of a similarity stage. */
export function tilePhase(index: number, ledger: Ledger): MapPhase | undefined {
  return mapPhase(index, ledger);
}
