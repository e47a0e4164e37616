/** Numbers and times as operands. What does not fit 64 bits is left to long-numbers.kernel.ts. */
import { NULL_SCALE } from "../../layout";
import { byteAt, hashBytes, isDigit, laneMask, mix, setInt, spanAt } from "../bytes";
import { DIGIT_ZERO, MINUS, POINT } from "../characters";
import { isMissing, powerOfTen } from "../values/numbers";
import { NOT_A_TIME, nanosecondsOf, parsedNanoseconds, parseTime, wholeSeconds } from "../values/times";
import { MAX_SCALE, Operation } from "./operations";

const MAX_POWER = 18;
/** Below 2^63 by far more than the rounding of the doubles that are checked against it. */
const SAFE_MAGNITUDE: f64 = 9e18;

/** Lane numbers, then the weights that join digits into pairs, fours and eights. */
const DIGIT_VECTORS = memory.data<u64>([
  0x0706050403020100, 0x0f0e0d0c0b0a0908, 0x0a010a010a010a01, 0x0a010a010a010a01, 0x0001006400010064,
  0x0001006400010064, 0x0001271000012710, 0x0001271000012710,
]);

/** Reads `[-]digits[.digits]`. Lists every other cell that is not NULL in `hard`, and returns their count. */
export function parseExact(spans: usize, rows: i32, values: usize, scales: usize, hard: usize): i32 {
  const lanes = v128.load(DIGIT_VECTORS);
  const pairWeights = v128.load(DIGIT_VECTORS, 16);
  const fourWeights = v128.load(DIGIT_VECTORS, 32);
  const eightWeights = v128.load(DIGIT_VECTORS, 48);
  let hardCount = 0;
  for (let row = 0; row < rows; row++) {
    const length = spanAt(spans, row).length;
    store<u8>(scales + row, NULL_SCALE);
    if (length < 0) continue;
    const sign = i32(byteAt(spanAt(spans, row).start) == MINUS);
    const start = spanAt(spans, row).start + sign;
    const count = length - sign;
    const text = v128.load(start);
    const digits = i8x16.sub(text, i8x16.splat(i8(DIGIT_ZERO)));
    const present = laneMask(count);
    const digitMask = i8x16.bitmask(i8x16.le_u(digits, i8x16.splat(9))) & present;
    const pointMask = i8x16.bitmask(i8x16.eq(text, i8x16.splat(i8(POINT)))) & present;
    const whole = ctz(pointMask | (present + 1));
    let isPlain = count > 0 && digitMask != 0 && (digitMask | pointMask) == present && !(pointMask & (pointMask - 1));

    // Moves the digits to the last lanes, closing the gap at the point. A negative place gives 0.
    const digitCount = popcnt(digitMask);
    const places = i8x16.add(lanes, i8x16.splat(i8(digitCount - 16)));
    const aligned = i8x16.swizzle(digits, i8x16.sub(places, i8x16.ge_s(places, i8x16.splat(i8(whole)))));
    const fours = i32x4.dot_i16x8_s(i16x8.shr_u(i16x8.mul(aligned, pairWeights), 8), fourWeights);
    const eights = i32x4.dot_i16x8_s(i16x8.narrow_i32x4_s(fours, fours), eightWeights);
    let value = i64(i32x4.extract_lane(eights, 0)) * 100_000_000 + i32x4.extract_lane(eights, 1);
    let scale = digitCount - whole;

    for (let at = 16, hasPoint = pointMask != 0; at < count && isPlain; at++) {
      const byte = byteAt(start + at);
      if (byte == POINT && !hasPoint) {
        hasPoint = true;
      } else {
        isPlain = isDigit(byte) && value < 900_000_000_000_000_000 && scale < MAX_SCALE;
        value = value * 10 + (byte & 15);
        scale += i32(hasPoint);
      }
    }
    store<i64>(values + (row << 3), (value ^ -i64(sign)) + sign);
    if (isPlain) store<u8>(scales + row, scale);
    else setInt(hard, hardCount++, row);
  }
  return hardCount;
}

export function repeat64(value: i64, rows: i32, to: usize): void {
  const pair = i64x2.splat(value);
  for (let row = 0; row < rows; row += 2) v128.store(to + (row << 3), pair);
}

/** What to add to a quotient that was rounded toward zero. @inline */
export function roundingStep(operation: Operation, quotient: i64, remainder: i64, unit: i64): i64 {
  if (operation == Operation.Floor) return -i64(remainder < 0);
  if (operation == Operation.Ceiling) return i64(remainder > 0);
  const excess = 2 * abs(remainder) - unit;
  const staysAtHalf = operation == Operation.RoundEven && !(quotient & 1);
  if (operation == Operation.Truncate || excess < 0 || (excess == 0 && staysAtHalf)) return 0;
  return remainder < 0 ? -1 : 1;
}

/** Whether every value is an integer of 32 bits, so that no sum or product of two can overflow. */
function areSmallIntegers(values: usize, scales: usize, rows: i32): bool {
  let excess: u64 = 0;
  for (let row = 0; row < rows; row++)
    excess |= ((load<u64>(values + (row << 3)) + 0x7fffffff) >> 32) | u64(byteAt(scales + row));
  return !excess;
}

/** Returns false, with the results unfinished, for an operation or a divisor that needs the general loop. */
function calculateSmall(operation: Operation, left: usize, right: usize, rows: i32, to: usize): bool {
  for (let at = 0; at < rows << 3; at += 8) {
    const a = load<i64>(left + at);
    const b = load<i64>(right + at);
    if (operation == Operation.Multiply) store<i64>(to + at, a * b);
    else if (operation == Operation.Add) store<i64>(to + at, a + b);
    else if (operation == Operation.Subtract) store<i64>(to + at, a - b);
    else if (operation == Operation.Remainder && b) store<i64>(to + at, a % b);
    else return false;
  }
  return true;
}

/** Leaves NULL the rows whose result might not fit, and returns their count. Division by zero gives NULL too. */
export function calculateExact(
  operation: Operation,
  leftValues: usize,
  leftScales: usize,
  rightValues: usize,
  rightScales: usize,
  rows: i32,
  values: usize,
  scales: usize,
): i32 {
  const areSmall = areSmallIntegers(leftValues, leftScales, rows) && areSmallIntegers(rightValues, rightScales, rows);
  if (areSmall && calculateSmall(operation, leftValues, rightValues, rows, values)) {
    memory.fill(scales, 0, rows);
    return 0;
  }
  let hardCount = 0;
  for (let row = 0; row < rows; row++) {
    let a = load<i64>(leftValues + (row << 3));
    let b = load<i64>(rightValues + (row << 3));
    const aScale = byteAt(leftScales + row);
    const bScale = byteAt(rightScales + row);
    let scale = aScale;
    let fits = true;
    if (aScale == NULL_SCALE || bScale == NULL_SCALE) {
      scale = NULL_SCALE;
    } else if (operation == Operation.Multiply) {
      scale += bScale;
      fits = abs(f64(a) * f64(b)) < SAFE_MAGNITUDE && scale <= MAX_SCALE;
      a *= b;
    } else if (operation >= Operation.Round) {
      fits = bScale == 0 && b >= 0 && aScale - b <= MAX_POWER;
      if (fits && b < aScale) {
        scale = i32(b);
        const unit = i64(powerOfTen(aScale - scale));
        a = a / unit + roundingStep(operation, a / unit, a % unit, unit);
      }
    } else if (abs(aScale - bScale) > MAX_POWER) {
      fits = false;
    } else {
      scale = max(aScale, bScale);
      const aUnit = powerOfTen(scale - aScale);
      const bUnit = powerOfTen(scale - bScale);
      fits = abs(f64(a) * aUnit) + abs(f64(b) * bUnit) < SAFE_MAGNITUDE;
      a *= i64(aUnit);
      b *= i64(bUnit);
      if (operation == Operation.Add) a += b;
      else if (operation == Operation.Subtract) a -= b;
      else if (b == 0 || !fits) scale = NULL_SCALE;
      else if (operation == Operation.Remainder) a %= b;
      else if (operation == Operation.PositiveRemainder) a = a >= 0 && b > 0 ? a % b : ((a % b) + b) % b;
      else {
        a /= b;
        scale = 0;
      }
    }
    store<i64>(values + (row << 3), a);
    store<u8>(scales + row, fits ? scale : NULL_SCALE);
    hardCount += i32(!fits);
  }
  return hardCount;
}

/** For the first four operations. Division by zero gives NULL. */
export function calculateFloats(
  operation: Operation,
  leftValues: usize,
  leftNulls: usize,
  rightValues: usize,
  rightNulls: usize,
  rows: i32,
  values: usize,
  nulls: usize,
): void {
  for (let row = 0; row < rows; row++) {
    const a = load<f64>(leftValues + (row << 3));
    const b = load<f64>(rightValues + (row << 3));
    const isDivision = operation == Operation.Divide;
    const sum = operation == Operation.Add ? a + b : a - b;
    store<f64>(values + (row << 3), isDivision ? a / b : operation == Operation.Multiply ? a * b : sum);
    store<u8>(nulls + row, byteAt(leftNulls + row) | byteAt(rightNulls + row) | i32(isDivision && b == 0));
  }
}

/** Gives seconds as doubles, NaN for NULL, and nanoseconds. Lists the cells that are no time, and returns their count. */
export function parseTimes(spans: usize, rows: i32, seconds: usize, nanoseconds: usize, misfits: usize): i32 {
  let misfitCount = 0;
  for (let row = 0; row < rows; row++) {
    const cell = spanAt(spans, row);
    const time = cell.length < 0 ? NOT_A_TIME : parseTime(cell.start, cell.length);
    store<f64>(seconds + (row << 3), time == NOT_A_TIME ? NaN : f64(time));
    setInt(nanoseconds, row, parsedNanoseconds);
    if (time == NOT_A_TIME && !isMissing(cell.start, cell.length)) setInt(misfits, misfitCount++, row);
  }
  return misfitCount;
}

export function splitTimes(values: usize, scales: usize, rows: i32, seconds: usize, nanoseconds: usize): void {
  for (let row = 0; row < rows; row++) {
    const value = load<i64>(values + (row << 3));
    const scale = byteAt(scales + row);
    store<f64>(seconds + (row << 3), scale == NULL_SCALE ? NaN : f64(wholeSeconds(value, scale)));
    setInt(nanoseconds, row, scale == NULL_SCALE ? 0 : nanosecondsOf(value, scale));
  }
}

/** A double in [0, 1) for each position, from 53 bits of its hash with the seed's bytes. */
export function drawRandom(positions: usize, rows: i32, seed: usize, seedLength: i32, to: usize): void {
  const salt = hashBytes(seed, seedLength);
  for (let row = 0; row < rows; row++) {
    const position = spanAt(positions, row);
    const bits = mix(mix(hashBytes(position.start, position.length) + salt)) >> 11;
    store<f64>(to + (row << 3), f64(i64(bits)) / f64(i64(1) << 53));
  }
}
