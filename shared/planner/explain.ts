import type { Plan } from "../model/plan.js";

export function explainPlan(plan: Plan): string {
  return plan.stages.map((stage, index) => `Stage ${index}: ${stage.name}\n`).join("");
}
