/** As in Hive, a value that does not convert becomes NULL. */

import { Operation } from "../../kernels/core/expression/operations.js";
import type { Expression } from "../../model/expression.js";
import { type DataType, isNested, isNumeric, isTemporal, typeName } from "../../model/types.js";
import { toFloats } from "../batch/convert.js";
import { memberTypes } from "../batch/members.js";
import { repeatText, textVector } from "../batch/vector.js";
import { zeros } from "./arithmetic.js";
import { batched, INSTANTS, SECONDS } from "./batched.js";
import { compileNestedCast, partTypes } from "./cast-nested.js";
import { formatDecimal, tenTo } from "./decimal.js";
import { type Definition, describe, isTextual, typeError } from "./definition.js";
import { calculateNumbers, fromNumbers, toNumbers, toWhole } from "./exact.js";
import { type Evaluator, ignoreMisfit, Operand } from "./operand.js";
import { DOUBLE, TIME } from "./parameters.js";
import { scalar } from "./scalar.js";
import { fromTimes, type Time } from "./times.js";
import { fromTruths, toTruths } from "./truths.js";

const NANOSECOND_PLACES = 9;

function secondsOfTime({ seconds, nanoseconds }: Time): string {
  const digits = BigInt(seconds) * tenTo(NANOSECOND_PLACES) + BigInt(nanoseconds);
  return formatDecimal({ digits, scale: NANOSECOND_PLACES }).replace(/\.?0+$/, "");
}

function canCast(from: DataType, to: DataType): boolean {
  if (isTextual(from) || isTextual(to)) return true;
  if (isNested(from) || isNested(to)) {
    if (!isNested(from) || !isNested(to) || from.kind !== to.kind) return false;
    const sources = partTypes(from, to);
    return memberTypes(to).every((part, place) => canCast(sources[place], part));
  }
  const isTimeAndTruth = [from, to].includes("boolean") && [from, to].some(isTemporal);
  const isDateAndNumber = [from, to].includes("date") && [from, to].some(isNumeric);
  return !isTimeAndTruth && !isDateAndNumber;
}

export function checkCast(value: Expression, to: DataType): void {
  if (!canCast(value.type, to)) throw typeError(`Cannot cast ${describe(value)} to ${typeName(to)}`);
}

export function compileCast(given: Operand, to: DataType): Evaluator {
  const { type: from, context } = given;
  if (given.constant === null) return ({ rows, arena }) => textVector(repeatText(null, rows, arena));
  if (typeName(from) === typeName(to) || (from === "bigint" && to === "decimal")) return given.evaluate;
  if (isTextual(to)) return (batch) => textVector(given.spans(batch));
  if (isNested(to)) return compileNestedCast(given, to, compileCast);

  const lenient = isTextual(from) ? new Operand(given.expression, context, given.evaluate, true) : given;
  const by = (definition: Definition): Evaluator => definition.compile([lenient], to, context) as Evaluator;
  if (to === "date" || to === "timestamp") {
    return by(
      batched([isNumeric(from) ? SECONDS : INSTANTS], to, ({ rows, arena }, times) =>
        fromTimes(times, to, rows, arena),
      ),
    );
  }
  if (isTemporal(from)) return by(scalar([TIME], to, (time) => (to === "bigint" ? time.seconds : secondsOfTime(time))));
  if (to === "boolean" && isNumeric(from)) return by(scalar([DOUBLE], to, (value) => value !== 0));

  return (batch) => {
    const { rows, arena } = batch;
    const vector = from === "boolean" ? fromTruths(given.test(batch), rows, arena) : given.evaluate(batch);
    if (to === "boolean") return fromTruths(toTruths(vector, rows, arena, ignoreMisfit), rows, arena);
    if (to === "double") return toFloats(vector, rows, arena, ignoreMisfit);
    if (to === "bigint") {
      return fromNumbers(
        { ...toWhole(Operation.Truncate, vector, rows, arena, ignoreMisfit), wide: undefined },
        rows,
        arena,
      );
    }
    // Adding 0 gives every number its plain spelling.
    const numbers = toNumbers(vector, rows, arena, ignoreMisfit);
    return fromNumbers(calculateNumbers(Operation.Add, numbers, zeros(batch), rows, arena), rows, arena);
  };
}
