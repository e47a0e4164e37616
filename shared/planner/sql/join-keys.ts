/** Finds the keys that a condition gives a join, so that matching rows meet without every pair being formed. */
import { basisFor } from "../../engine/expression/comparison.js";
import { type Expression, isCall, literal, sameExpression } from "../../model/expression.js";
import { isNested, isTemporal } from "../../model/types.js";
import { call } from "../expression/build.js";
import { type Join, keyPairOf } from "./logical.js";

type Sides = Pick<Join, "left" | "right">;

/** `a <=> b` holds if both sides are NULL or neither is, and they are equal once any one value stands in for NULL. */
function nullSafeKeys(condition: Expression, sides: Sides): Join["keys"] | undefined {
  const equality = isCall(condition, "coalesce") ? condition.args[0] : undefined;
  const pair = equality && keyPairOf(equality, sides);
  if (!equality || !isCall(equality, "=") || !pair || pair.some(({ type }) => isNested(type))) return undefined;
  if (!sameExpression(condition, call("<=>", equality.args))) return undefined;
  const basis = basisFor(...pair, false);
  const text = basis === "boolean" ? "false" : pair.some(({ type }) => isTemporal(type)) ? "1970-01-01" : "0";
  const both = (make: (key: Expression) => Expression): Join["keys"][number] => [make(pair[0]), make(pair[1])];
  return [both((key) => call("isnull", [key])), both((key) => call("coalesce", [key, literal(text, key.type)]))];
}

/** Keys that are all equal just when the condition holds, if there are such. */
export function joinKeysOf(condition: Expression, sides: Sides): Join["keys"] | undefined {
  const pair = keyPairOf(condition, sides);
  return pair ? [pair] : nullSafeKeys(condition, sides);
}
