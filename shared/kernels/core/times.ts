/** Dates and times as text, in the proleptic Gregorian calendar. Times without a zone are UTC. */
import { byteAt, isDigit, laneMask } from "./bytes";
import { powerOfTen, spells } from "./numbers";

export const SECONDS_PER_DAY = 86_400;
export const NOT_A_TIME: i64 = i64.MIN_VALUE;

/** The nanoseconds of the time that `parseTime` last read. */
export let parsedNanoseconds: u32 = 0;
/** Whether that had a time of day. */
export let parsedClock: bool = false;

/** Counts years from March, so that a leap day is the last day of its year. @inline */
export function daysSinceEpoch(year: i32, month: i32, day: i32): i32 {
  const years = u32(year + 400 - i32(month <= 2));
  const months = u32(month <= 2 ? month + 9 : month - 3);
  return i32(years * 365 + years / 4 - years / 100 + years / 400 + (153 * months + 2) / 5) + day - 865_566;
}

export function daysInMonth(year: i32, month: i32): i32 {
  if (month != 2) return 30 + ((month + (month >> 3)) & 1);
  return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0) ? 29 : 28;
}

function twoDigits(at: usize): i32 {
  return (byteAt(at) & 15) * 10 + (byteAt(at + 1) & 15);
}

let cursor: usize = 0;

/** Reads one or two digits at the cursor, or gives a number too large for any field. @inline */
function readField(end: usize): i32 {
  if (cursor >= end || !isDigit(byteAt(cursor))) return 100;
  if (cursor + 1 == end || !isDigit(byteAt(cursor + 1))) return byteAt(cursor++) & 15;
  cursor += 2;
  return twoDigits(cursor - 2);
}

/** @inline */
function accept(byte: u32, end: usize): bool {
  const isThere = cursor < end && byteAt(cursor) == byte;
  cursor += usize(isThere);
  return isThere;
}

/** The seconds that a zone at the cursor is ahead of UTC: none, `Z`, `UTC`, `GMT`, `+02`, `+0200` or `+02:00`. */
function readZone(end: usize): i32 {
  accept(0x20, end);
  if (end - cursor >= 3 && (spells(cursor, 3, 0x637475) || spells(cursor, 3, 0x746d67))) cursor += 3;
  if (accept(0x5a, end) || accept(0x7a, end) || cursor == end) return 0;
  const sign = accept(0x2b, end) ? 1 : accept(0x2d, end) ? -1 : 0;
  const hours = readField(end);
  accept(0x3a, end);
  const minutes = cursor < end ? readField(end) : 0;
  if (sign == 0 || hours > 23 || minutes > 59) cursor = 0;
  return sign * (hours * 3600 + minutes * 60);
}

/** Seconds since 1970 for a date that starts with its year (`2024-03-09`, `2024/3/9`), with any time and zone. */
export function parseTime(start: usize, length: i32): i64 {
  const end = start + length;
  const digits = i8x16.bitmask(i8x16.le_u(i8x16.sub(v128.load(start), i8x16.splat(0x30)), i8x16.splat(9)));
  const mark = byteAt(start + 4);
  if (length < 8 || (digits & 15) != 15 || (mark != 0x2d && mark != 0x2f)) return NOT_A_TIME;
  const year = twoDigits(start) * 100 + twoDigits(start + 2);
  let month = twoDigits(start + 5);
  let day = twoDigits(start + 8);
  cursor = start + 10;
  if ((digits & laneMask(min(length, 10))) != 0b1101101111 || byteAt(start + 7) != mark) {
    cursor = start + 5;
    month = readField(end);
    day = accept(mark, end) ? readField(end) : 0;
  }
  if (u32(month - 1) > 11 || day < 1 || (day > 28 && day > daysInMonth(year, month))) return NOT_A_TIME;
  const midnight = i64(daysSinceEpoch(year, month, day)) * SECONDS_PER_DAY;
  parsedNanoseconds = 0;
  parsedClock = cursor < end;
  if (!parsedClock) return midnight;

  if (!accept(0x20, end) && !accept(0x54, end)) return NOT_A_TIME;
  const hour = readField(end);
  const minute = accept(0x3a, end) ? readField(end) : 100;
  const second = accept(0x3a, end) ? readField(end) : 0;
  if (hour > 23 || minute > 59 || second > 59) return NOT_A_TIME;
  const local = midnight + hour * 3600 + minute * 60 + second;
  if (cursor == end) return local;
  if (accept(0x2e, end)) {
    for (let unit: u32 = 100_000_000; cursor < end && isDigit(byteAt(cursor)); unit /= 10) {
      parsedNanoseconds += unit * (byteAt(cursor++) & 15);
    }
  }
  const zone = readZone(end);
  return cursor == end ? local - zone : NOT_A_TIME;
}

function writeTwo(to: usize, value: u32, after: u32): usize {
  store<u32>(to, 0x3030 | (value / 10) | ((value % 10) << 8) | (after << 16));
  return to + 3;
}

/** Writes `2024-03-09`, or with `clock` `2024-03-09 14:05:00` and any fraction, and returns the end. */
export function writeTime(to: usize, seconds: i64, nanoseconds: u32, clock: bool): usize {
  const ofDay = u32(((seconds % SECONDS_PER_DAY) + SECONDS_PER_DAY) % SECONDS_PER_DAY);
  const days = i32((seconds - ofDay) / SECONDS_PER_DAY);
  let year = 1970 + i32(floor(f64(days) / 365.2425)) + 1;
  while (daysSinceEpoch(year, 1, 1) > days && year > 0) year--;
  let month = min((days - daysSinceEpoch(year, 1, 1)) / 29 + 1, 12);
  while (month > 1 && daysSinceEpoch(year, month, 1) > days) month--;
  to = writeTwo(writeTwo(to, year / 100, 0) - 1, year % 100, 0x2d);
  to = writeTwo(writeTwo(to, month, 0x2d), days - daysSinceEpoch(year, month, 1) + 1, 0x20);
  if (!clock) return to - 1;
  to = writeTwo(writeTwo(writeTwo(to, ofDay / 3600, 0x3a), (ofDay / 60) % 60, 0x3a), ofDay % 60, 0x2e);
  if (!nanoseconds) return to - 1;
  for (let unit: u32 = 100_000_000; nanoseconds; unit /= 10) {
    store<u8>(to++, 0x30 + nanoseconds / unit);
    nanoseconds %= unit;
  }
  return to;
}

/** A time's word: 40 bits of seconds, and the top 23 of its 30 bits of nanoseconds. The last bit asks for the rest. */
export function timeWord(seconds: i64, nanoseconds: u32): u64 {
  return (u64(seconds + (i64(1) << 39)) << 24) | (u64(nanoseconds >> 7) << 1) | u64((nanoseconds & 127) != 0);
}

/** Of the time `value / 10^scale`, rounding down. */
export function wholeSeconds(value: i64, scale: i32): i64 {
  const unit = i64(powerOfTen(scale));
  return value / unit - i64(value % unit < 0);
}

export function nanosecondsOf(value: i64, scale: i32): u32 {
  return u32((value - wholeSeconds(value, scale) * i64(powerOfTen(scale))) * i64(powerOfTen(9 - scale)));
}
