/** Java's date patterns, such as `dd/MMM/yyyy:HH:mm:ss Z`, in English and in UTC. */
import { NAME_BYTES, PieceKind, TimePart } from "../../kernels/core/expression/operations.js";
import { quoted } from "../../model/errors.js";
import { BadArgument } from "./parameters.js";
import { type Time, timeOfDate, utcDate } from "./times.js";

const MONTHS = "January February March April May June July August September October November December".split(" ");
export const WEEKDAYS = "Sunday Monday Tuesday Wednesday Thursday Friday Saturday".split(" ");

const START = { year: 1970, month: 1, day: 1, hour: 0, minute: 0, second: 0, nanoseconds: 0, afternoon: 0, zone: 0 };
type Fields = typeof START;

/** A run of one letter, or literal text. */
interface Piece {
  /** How `formatTimes` writes it. */
  code: Uint8Array;
  /** A regular expression with no groups, whose matches have a bounded length. */
  source: string;
  isNumber?: boolean;
  read?(text: string, fields: Fields): void;
}

/** `isPacked` says that another number follows at once, as in `yyyyMMdd`, so that only the width can part them. */
type Letter = (width: number, isPacked: boolean) => Piece;

function encode(kind: PieceKind, part: TimePart, text: string): Uint8Array {
  const header = Uint16Array.of(kind, part, Buffer.byteLength(text));
  return Buffer.concat([Buffer.from(header.buffer), Buffer.from(text)]);
}

const literalCode = (text: string): Uint8Array => encode(PieceKind.Literal, TimePart.Year, text);

function number(part: TimePart, field?: keyof Fields, adjust = (value: number) => value): Letter {
  return (width, isPacked) => ({
    code: encode(PieceKind.Number, part, "0".repeat(width)),
    source: isPacked ? `\\d{${width}}` : "\\d{1,4}(?!\\d)",
    isNumber: true,
    read(text, fields) {
      if (field) fields[field] = adjust(Number(text));
    },
  });
}

function named(names: string[], part: TimePart, field?: keyof Fields, first = 0): Letter {
  const shortOf = (name: string): string => name.slice(0, 3).toLowerCase();
  const entryOf = (name: string): string => (String.fromCharCode(name.length) + name).padEnd(NAME_BYTES);
  return (width) => ({
    code: encode(PieceKind.Name, part, names.map((name) => entryOf(width < 4 ? name.slice(0, 3) : name)).join("")),
    source: [...names, ...names.map(shortOf)].join("|"),
    read(text, fields) {
      if (field) fields[field] = first + names.findIndex((name) => shortOf(name) === shortOf(text));
    },
  });
}

const zone =
  (utc: string): Letter =>
  () => ({
    code: literalCode(utc),
    source: "(?:UTC|GMT)?[+-]\\d\\d(?::?\\d\\d)?|UTC|GMT|Z",
    read(text, fields) {
      const [, sign, hours = 0, minutes = 0] = /([+-])(\d\d):?(\d\d)?/.exec(text) ?? [];
      fields.zone = (sign === "-" ? -60 : 60) * (60 * Number(hours) + Number(minutes));
    },
  });

const fullYear = number(TimePart.Year, "year");
/** A fixed window, 1969 to 2068, so that the result does not depend on today's date. */
const shortYear = number(TimePart.YearOfCentury, "year", (year) =>
  year > 99 ? year : year + (year < 69 ? 2000 : 1900),
);
const monthNumber = number(TimePart.Month, "month");
const monthName = named(MONTHS, TimePart.Month, "month", 1);

const LETTERS: Record<string, Letter> = {
  y: (width, isPacked) => (width === 2 ? shortYear : fullYear)(width, isPacked),
  M: (width, isPacked) => (width < 3 ? monthNumber : monthName)(width, isPacked),
  d: number(TimePart.Day, "day"),
  H: number(TimePart.Hour, "hour"),
  h: number(TimePart.HourOfHalf, "hour", (hour) => (hour > 12 ? Number.NaN : hour % 12)),
  m: number(TimePart.Minute, "minute"),
  s: number(TimePart.Second, "second"),
  S: (width, isPacked) => ({
    code: encode(PieceKind.Fraction, TimePart.Second, "0".repeat(width)),
    source: isPacked ? `\\d{${width}}` : "\\d{1,9}(?!\\d)",
    isNumber: true,
    read(text, fields) {
      fields.nanoseconds = Number(text.slice(0, 9).padEnd(9, "0"));
    },
  }),
  a: named(["AM", "PM"], TimePart.HalfOfDay, "afternoon"),
  E: named(WEEKDAYS, TimePart.DayFromSunday),
  u: number(TimePart.DayFromMonday),
  D: number(TimePart.DayOfYear),
  w: number(TimePart.Week),
  Q: number(TimePart.Quarter),
  Z: zone("+0000"),
  X: zone("Z"),
  z: zone("UTC"),
};

/** These say which day it is, but not in a way that `parse` reads. */
const FORMAT_ONLY = /^[DwQ]/;
const MAX_PATTERN_LENGTH = 256;

const badPattern = (pattern: string, reason: string): BadArgument =>
  new BadArgument("BAD_PATTERN", `The date pattern ${quoted(pattern)} ${reason}`, {
    hint: `The letters are ${Object.keys(LETTERS).join(" ")}, as in 'yyyy-MM-dd HH:mm:ss'. Put other letters in single quotes.`,
  });

function pieceOf(token: string, next: Piece | undefined, pattern: string): Piece {
  if (/^[a-z]/i.test(token)) {
    if (!(token[0] in LETTERS)) throw badPattern(pattern, `has the unknown letter ${token[0]}`);
    return LETTERS[token[0]](token.length, next?.isNumber === true);
  }
  const text = token === "''" ? "'" : token.replace(/^'(.*)'$/s, "$1").replaceAll("''", "'");
  return { code: literalCode(text), source: text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&") };
}

function piecesOf(pattern: string, isForParsing: boolean): Piece[] {
  if (pattern.length > MAX_PATTERN_LENGTH) throw badPattern(pattern, `is longer than ${MAX_PATTERN_LENGTH} characters`);
  const pieces: Piece[] = [];
  for (const token of (pattern.match(/([a-zA-Z])\1*|''|'(?:[^']|'')*'|./gs) ?? []).reverse()) {
    if (isForParsing && FORMAT_ONLY.test(token)) throw badPattern(pattern, `can write ${token[0]}, but not read it`);
    pieces.unshift(pieceOf(token, pieces[0], pattern));
  }
  return pieces;
}

/** The pattern as `formatTimes` takes it. */
export const dateFormatCode = (pattern: string): Uint8Array =>
  Buffer.concat(piecesOf(pattern, false).map(({ code }) => code));

/** As in Hive, text after the pattern's end is ignored. A day or an hour that does not exist gives null. */
export function dateParser(pattern: string): (text: string) => Time | null {
  const pieces = piecesOf(pattern, true);
  const matcher = new RegExp(`^${pieces.map(({ source }) => `(${source})`).join("")}`, "i");
  return (text) => {
    const match = matcher.exec(text.trimStart());
    if (!match) return null;
    const fields = { ...START };
    for (let place = 0; place < pieces.length; place++) pieces[place].read?.(match[place + 1], fields);
    const { year, month, day, hour, minute, second, nanoseconds, afternoon, zone } = fields;
    const midnight = timeOfDate(year, month, day);
    const exists = day >= 1 && (day <= 28 || utcDate(midnight).getUTCDate() === day) && month >= 1 && month <= 12;
    if (!(exists && hour < 24 && minute < 60 && second < 60)) return null;
    const hours = hour < 12 ? hour + 12 * afternoon : hour;
    return { seconds: midnight.seconds + 3600 * hours + 60 * minute + second - zone, nanoseconds };
  };
}
