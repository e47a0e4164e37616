/** Every time is in UTC, unless a function names a zone. */
import { quoted } from "../../../model/errors.js";
import { timeOfSeconds } from "../cast.js";
import { dateFormatter, dateParser, WEEKDAYS } from "../date-pattern.js";
import type { Definition, Definitions } from "../definition.js";
import { BadArgument, DECIMAL, INTEGER, optional, parsed, TEXT, TIME } from "../parameters.js";
import { scalar, specialized } from "../scalar.js";
import {
  dayOf,
  dayOfYear,
  daysSinceMonday,
  isInCalendar,
  isoWeek,
  plusSeconds,
  SECONDS_PER_DAY,
  type Time,
  timeOfDate,
  utcDate,
} from "../times.js";

const PARSER = parsed(dateParser);
const FORMATTER = parsed(dateFormatter);

const part = (get: (time: Time) => number): Definition => scalar([TIME], "bigint", get);

const secondOfDay = (time: Time): number => time.seconds - dayOf(time) * SECONDS_PER_DAY;

const plusDays = (time: Time, days: number): Time => plusSeconds(time, days * SECONDS_PER_DAY);

function calendarOf(time: Time): { year: number; month: number; day: number } {
  const date = utcDate(time);
  return { year: date.getUTCFullYear(), month: date.getUTCMonth() + 1, day: date.getUTCDate() };
}

const isLastDay = (time: Time): boolean => calendarOf(plusDays(time, 1)).day === 1;

/** A day that the month lacks becomes its last. With `keepsLast`, so does the last day of a shorter month. */
function plusMonths(time: Time, months: number, keepsLast = false): Time {
  const { year, month, day } = calendarOf(time);
  const last = timeOfDate(year, month + months + 1, 0).seconds;
  const same = keepsLast && isLastDay(time) ? last : timeOfDate(year, month + months, day).seconds;
  return { ...time, seconds: Math.min(same, last) + secondOfDay(time) };
}

/** Whole if the days match or both end their months. Otherwise a month has 31 days, and the result 8 decimals. */
function monthsBetween(later: Time, earlier: Time): number {
  const [a, b] = [calendarOf(later), calendarOf(earlier)];
  const months = 12 * (a.year - b.year) + a.month - b.month;
  if (a.day === b.day || (isLastDay(later) && isLastDay(earlier))) return months;
  const days = a.day - b.day + (secondOfDay(later) - secondOfDay(earlier)) / SECONDS_PER_DAY;
  return Number((months + days / 31).toFixed(8));
}

const startOfMonths = (count: number) => (time: Time) => {
  const { year, month } = calendarOf(time);
  return timeOfDate(year, month - ((month - 1) % count), 1);
};

const startOfSeconds = (count: number) => (time: Time) => ({
  seconds: Math.floor(time.seconds / count) * count,
  nanoseconds: 0,
});

const TRUNCATIONS: [RegExp, (time: Time) => Time][] = [
  [/^(year|yyyy|yy)$/i, startOfMonths(12)],
  [/^(quarter|q)$/i, startOfMonths(3)],
  [/^(month|mon|mm)$/i, startOfMonths(1)],
  [/^week$/i, (time) => startOfSeconds(SECONDS_PER_DAY)(plusDays(time, -daysSinceMonday(time)))],
  [/^(day|dd)$/i, startOfSeconds(SECONDS_PER_DAY)],
  [/^hour$/i, startOfSeconds(3600)],
  [/^minute$/i, startOfSeconds(60)],
  [/^second$/i, startOfSeconds(1)],
];

const TRUNCATION = parsed((unit) => {
  const found = TRUNCATIONS.find(([pattern]) => pattern.test(unit));
  if (found) return found[1];
  const hint = "Use year, quarter, month, week, day, hour, minute or second.";
  throw new BadArgument("BAD_ARGUMENTS", `${quoted(unit)} is not a unit of time`, { hint });
});

/** Gives the seconds that a zone is ahead of UTC at an instant. */
const ZONE = parsed((name): ((seconds: number) => number) => {
  const secondsIn = (offset: string): number => {
    const [, sign, hours = 0, minutes = 0, seconds = 0] = /([+-])(\d\d?)(?::?(\d\d))?(?::(\d\d))?$/.exec(offset) ?? [];
    return (sign === "-" ? -1 : 1) * (3600 * Number(hours) + 60 * Number(minutes) + Number(seconds));
  };
  if (/^(GMT|UTC)?[+-]\d\d?(:?\d\d)?$/i.test(name)) return () => secondsIn(name);
  try {
    const format = new Intl.DateTimeFormat("en-US", { timeZone: name, timeZoneName: "longOffset" });
    return (seconds) => secondsIn(format.format(1000 * seconds));
  } catch {
    throw new BadArgument("BAD_ARGUMENTS", `${quoted(name)} is not a time zone`, {
      hint: "Use a name such as Asia/Tokyo, or +09:00.",
    });
  }
});

/** A local time that occurs twice, or that a change of offset skips, is read with the earlier offset. */
function toUtc(local: Time, offsetAt: (seconds: number) => number): Time {
  const [before, after] = [-1, 1].map((days) => offsetAt(plusDays(local, days).seconds));
  const holds = (offset: number): boolean => offsetAt(local.seconds - offset) === offset;
  return plusSeconds(local, before === after || holds(before) || !holds(after) ? -before : -after);
}

const formatPlainly = dateFormatter("yyyy-MM-dd HH:mm:ss");

export const DATES: Definitions = {
  year: part((time) => calendarOf(time).year),
  quarter: part((time) => Math.ceil(calendarOf(time).month / 3)),
  month: part((time) => calendarOf(time).month),
  day: part((time) => calendarOf(time).day),
  hour: part((time) => Math.floor(secondOfDay(time) / 3600)),
  minute: part((time) => Math.floor(secondOfDay(time) / 60) % 60),
  second: part((time) => secondOfDay(time) % 60),
  dayofweek: part((time) => utcDate(time).getUTCDay() + 1),
  dayofyear: part(dayOfYear),
  weekofyear: part(isoWeek),
  datediff: scalar([TIME, TIME], "bigint", (end, start) => dayOf(end) - dayOf(start)),
  months_between: scalar([TIME, TIME], "double", monthsBetween),
  date_add: scalar([TIME, INTEGER], "date", plusDays),
  date_sub: scalar([TIME, INTEGER], "date", (time, days) => plusDays(time, -days)),
  add_months: scalar([TIME, INTEGER], "date", (time, months) => plusMonths(time, months, true)),
  plus_months: scalar([TIME, INTEGER], "timestamp", (time, months) => plusMonths(time, months)),
  plus_seconds: scalar([TIME, DECIMAL], "timestamp", (time, amount) => {
    const step = timeOfSeconds(amount);
    const nanoseconds = time.nanoseconds + step.nanoseconds;
    return { seconds: time.seconds + step.seconds + Math.floor(nanoseconds / 1e9), nanoseconds: nanoseconds % 1e9 };
  }),
  last_day: scalar([TIME], "date", (time) => plusDays(plusMonths(startOfMonths(1)(time), 1), -1)),
  next_day: scalar([TIME, TEXT], "date", (time, name) => {
    const weekday = WEEKDAYS.findIndex((day) => name.length > 1 && day.toLowerCase().startsWith(name.toLowerCase()));
    return weekday < 0 ? null : plusDays(time, ((weekday - utcDate(time).getUTCDay() + 6) % 7) + 1);
  }),
  trunc: scalar([TIME, TRUNCATION], "date", (time, truncate) => truncate(time)),
  date_trunc: scalar([TRUNCATION, TIME], "timestamp", (truncate, time) => truncate(time)),
  date_format: scalar([TIME, FORMATTER], "string", (time, format) => format(time)),
  from_unixtime: scalar([INTEGER, optional(FORMATTER)], "string", (seconds, format = formatPlainly) =>
    isInCalendar(seconds) ? format({ seconds, nanoseconds: 0 }) : null,
  ),
  unix_timestamp: specialized([1, 2], ([value, pattern]) =>
    pattern && value.type !== "date" && value.type !== "timestamp"
      ? scalar([TEXT, PARSER], "bigint", (text, parse) => parse(text)?.seconds)
      : scalar([TIME, optional(TEXT)], "bigint", (time) => time.seconds),
  ),
  to_timestamp: scalar([TEXT, PARSER], "timestamp", (text, parse) => parse(text)),
  from_utc_timestamp: scalar([TIME, ZONE], "timestamp", (time, offsetAt) => plusSeconds(time, offsetAt(time.seconds))),
  to_utc_timestamp: scalar([TIME, ZONE], "timestamp", toUtc),
};
