/**
 * A submitted plan is checked for what the coordinator relies on: its structure, its references and its size. What is
 * inside an operator, a step or a file's layout is left to the worker that uses it, where a mistake fails that job only.
 */
import { z } from "zod";
import { MAX_COLUMNS, MAX_FILES, MAX_REDUCERS } from "../../../shared/model/limits.js";
import type { Plan } from "../../../shared/model/plan.js";
import { parentsOf } from "../../../shared/tasks/job/next-step.js";
import { OPERATOR_KINDS } from "../../../shared/tasks/operators.js";

const MAX_STAGES = 1024;
const MAX_INPUTS = 2 ** 16;

export const count = z.number().int().nonnegative();
export const path = z.string().min(1).max(4096);

const tagged = z.looseObject({ kind: z.string() });

export const columns = z
  .array(z.object({ name: z.string(), type: z.union([z.string(), tagged]) }).loose())
  .max(MAX_COLUMNS);

const file = z.looseObject({
  path,
  label: z.string(),
  size: count,
  modifiedMs: z.number(),
  format: z.string(),
  names: z.array(z.string()),
  splittable: z.boolean(),
  ordinal: z.number().int().nonnegative().optional(),
});

const input = z.looseObject({
  source: z.union([z.strictObject({ table: count }), z.strictObject({ stage: count })]),
  columns,
  steps: z.array(tagged),
});

const stage = z.looseObject({
  name: z.string().max(256),
  inputs: z.array(input).max(MAX_INPUTS),
  operator: z.looseObject({ kind: z.enum(OPERATOR_KINDS) }),
  partitioning: z.looseObject({ kind: z.string(), count: count.min(1).max(MAX_REDUCERS).optional() }),
  columns,
  notes: z.array(z.string()).optional(),
});

function refersBack({ tables, stages }: Plan): boolean {
  return stages.every(
    (own, index) =>
      parentsOf(own).every((parent) => Number.isInteger(parent) && parent >= 0 && parent < index) &&
      own.inputs.every(({ source }) => !("table" in source) || source.table < tables.length),
  );
}

export const planSchema = z
  .looseObject({
    version: count,
    tables: z.array(z.looseObject({ columns, files: z.array(file).max(MAX_FILES) })),
    stages: z.array(stage).min(1).max(MAX_STAGES),
    skipBadRows: z.boolean(),
    splitBytes: count.min(1).optional(),
    reducers: count.min(1).max(MAX_REDUCERS).optional(),
  })
  .refine((plan) => refersBack(plan as unknown as Plan), {
    message: "a stage may read only the plan's tables and earlier stages",
    when: ({ issues }) => issues.length === 0,
  });
