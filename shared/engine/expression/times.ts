import type { Arena } from "../../kernels/arena.js";
import { float64s, int32s, kernels } from "../../kernels/heap.js";
import { toSpans } from "../batch/convert.js";
import { readStrings, textVector, type Vector, writeStrings } from "../batch/vector.js";
import { type OnMisfit, reportMisfits, writeIntegers } from "./exact.js";

/** An instant, counted from the start of 1970 in UTC. */
export interface Time {
  seconds: number;
  nanoseconds: number;
}

export const SECONDS_PER_DAY = 86_400;

/** The years 0 to 9999, which are all that a cell can hold. */
const FIRST_SECOND = -62_167_219_200;
const LAST_SECOND = 253_402_300_799;

export const isInCalendar = (seconds: number): boolean => seconds >= FIRST_SECOND && seconds <= LAST_SECOND;

export const dayOf = ({ seconds }: Time): number => Math.floor(seconds / SECONDS_PER_DAY);

export const utcDate = ({ seconds }: Time): Date => new Date(1000 * seconds);

export const plusSeconds = (time: Time, seconds: number): Time => ({ ...time, seconds: time.seconds + seconds });

/** Midnight. A month or a day out of range runs over into the next. */
export function timeOfDate(year: number, month: number, day: number): Time {
  return { seconds: new Date(0).setUTCFullYear(year, month - 1, day) / 1000, nanoseconds: 0 };
}

export const dayOfYear = (time: Time): number => dayOf(time) - dayOf(timeOfDate(utcDate(time).getUTCFullYear(), 1, 0));

export const daysSinceMonday = (time: Time): number => (utcDate(time).getUTCDay() + 6) % 7;

/** A week belongs to the year of its Thursday. */
export const isoWeek = (time: Time): number =>
  Math.ceil(dayOfYear(plusSeconds(time, (3 - daysSinceMonday(time)) * SECONDS_PER_DAY)) / 7);

/** A cell that is no date or time becomes NULL, and is passed to `onMisfit`. */
export function readTimes(vector: Vector, rows: number, arena: Arena, onMisfit: OnMisfit): (Time | null)[] {
  const [seconds, nanoseconds] = [arena.take(8 * rows), arena.take(4 * rows)];
  if (vector.form === "exact") {
    kernels.splitTimes(vector.values, vector.scales, rows, seconds, nanoseconds);
  } else {
    const spans = toSpans(vector, "timestamp", rows, arena);
    const misfits = arena.take(4 * rows);
    const count = kernels.parseTimes(spans, rows, seconds, nanoseconds, misfits);
    reportMisfits(spans, { rows: misfits, count }, onMisfit);
  }
  const times: (Time | null)[] = [];
  for (let row = 0; row < rows; row++) {
    const whole = float64s[(seconds >> 3) + row];
    times.push(Number.isNaN(whole) ? null : { seconds: whole, nanoseconds: int32s[(nanoseconds >> 2) + row] });
  }
  return times;
}

/** A date drops the time of day. A time outside the calendar becomes NULL. */
export function writeTimes(times: readonly (Time | null)[], type: "date" | "timestamp", arena: Arena): Vector {
  const seconds = times.map((time) => {
    if (!time || !isInCalendar(time.seconds)) return null;
    return type === "date" ? dayOf(time) * SECONDS_PER_DAY : time.seconds;
  });
  const whole = writeIntegers(seconds, arena);
  if (type === "date" || times.every((time) => !time?.nanoseconds)) return whole;
  // 64 bits of nanoseconds would reach from 1677 to 2262 only.
  const texts = readStrings(toSpans(whole, type, times.length, arena), times.length, arena).map((text, row) => {
    const fraction = String(times[row]?.nanoseconds).padStart(9, "0").replace(/0+$/, "");
    return text && fraction ? `${text}.${fraction}` : text;
  });
  return textVector(writeStrings(texts, arena));
}
