/** `--date-format`: a pattern in Hive's letters (`dd/MM/yyyy HH:mm`) or in strftime's (`%d/%m/%Y %H:%M`). */
import { badOption } from "../../model/quantities.js";

type Field = "year" | "month" | "day" | "hour" | "minute" | "second" | "fraction" | "half" | "zone" | "weekday";

const STRFTIME: Record<string, string> = {
  Y: "yyyy",
  y: "yy",
  m: "MM",
  b: "MMM",
  B: "MMM",
  d: "dd",
  e: "d",
  H: "HH",
  I: "hh",
  M: "mm",
  S: "ss",
  f: "S",
  p: "a",
  z: "X",
  Z: "X",
  a: "E",
  A: "E",
};

const LETTERS: [letters: RegExp, field: Field, source?: string][] = [
  [/^yy$/i, "year", "\\d\\d"],
  [/^y+$/i, "year", "\\d{4}"],
  [/^MMM+$/i, "month", "[a-z]{3,9}"],
  [/^M+$/, "month"],
  [/^dd?$/i, "day"],
  [/^hh?$/i, "hour"],
  [/^m+$/, "minute"],
  [/^s+$/, "second"],
  [/^S+$/, "fraction", "\\d{1,9}"],
  [/^a$/, "half", "[ap]m"],
  [/^[XxZz]+$/, "zone", "z|utc|gmt|[+-]\\d\\d(?::?\\d\\d)?"],
  [/^E+$/, "weekday", "[a-z]{3,9}"],
];

const MONTHS = "january february march april may june july august september october november december".split(" ");
/** As in POSIX, a two-digit year from this one on is in the 1900s. */
const CENTURY_PIVOT = 69;
const WANTED = "a pattern with one year, month and day, such as dd/MM/yyyy or 'M/d/yy h:mm a'";

export interface DateFormat {
  /** The cell as an ISO date or time, or undefined if it is not one of this format. */
  toIso(text: string): string | undefined;
  /** Whether a match is nothing but digits, as an identifier may be too. */
  isAllDigits: boolean;
}

const two = (value: number | string): string => String(value).padStart(2, "0");

function toIso(parts: Partial<Record<Field | "clock", string>>): string | undefined {
  const { year: years = "", month: months = "", day = "", hour, minute = "0", second = "0", fraction, half } = parts;
  const year = years.length > 2 ? years : `${Number(years) < CENTURY_PIVOT ? 20 : 19}${years}`;
  const month = Number(months) || MONTHS.findIndex((name) => name.startsWith(months.toLowerCase())) + 1;
  const days = Number(day) <= 28 ? 28 : new Date(Date.UTC(Number(year), month, 0)).getUTCDate();
  if (month < 1 || month > 12 || Number(day) < 1 || Number(day) > days) return undefined;
  const date = `${year}-${two(month)}-${two(day)}`;
  if (hour === undefined) return date + (parts.clock ?? "");
  const hours = half ? (Number(hour) % 12) + (/p/i.test(half) ? 12 : 0) : Number(hour);
  if (Number(hour) > (half ? 12 : 23) || Number(minute) > 59 || Number(second) > 59) return undefined;
  return `${date} ${two(hours)}:${two(minute)}:${two(second)}${fraction ? `.${fraction}` : ""}${parts.zone ?? ""}`;
}

function tokensOf(pattern: string): string[] {
  const tokens = pattern.includes("%")
    ? (pattern.match(/%-?.|./gs) ?? []).map((token) =>
        token[0] === "%" ? (STRFTIME[token.slice(-1)] ?? "q") : /[a-z]/i.test(token) ? `'${token}'` : token,
      )
    : (pattern.match(/'[^']*'|([a-z])\1*|./gis) ?? []).flatMap((token) =>
        token[0] === "'" ? token : (token.match(/(.)\1*/gs) ?? []),
      );
  // People write dd/mm/yyyy, where minutes can hardly be meant.
  const hasMonth = tokens.some((token) => /^(M|mmm)/.test(token));
  const month = hasMonth ? -1 : tokens.findIndex((token) => token[0] === "m");
  return tokens.map((token, index) => (index === month ? token.toUpperCase() : token));
}

export function compileDateFormat(pattern: string): DateFormat {
  const tokens = tokensOf(pattern);
  const isAllDigits = tokens.every((token) => /^(y+|MM?|d+|h+|mm?|s+)$/i.test(token));
  const isLetters = (token = ""): boolean => /^[a-z]/i.test(token) && token !== "T";
  const fields = new Set<Field>();
  const sources = tokens.map((token, index) => {
    if (!isLetters(token)) return token.replace(/^'(.+)'$/s, "$1").replace(/\W/g, "\\$&");
    const [, field, source] = LETTERS.find(([letters]) => letters.test(token)) ?? [];
    if (!field || fields.has(field)) throw badOption("--date-format", pattern, WANTED);
    fields.add(field);
    const isPacked = token.length > 1 && (isLetters(tokens[index - 1]) || isLetters(tokens[index + 1]));
    return `(?<${field}>${source ?? (isPacked ? "\\d\\d" : "\\d\\d?")})`;
  });
  if (!fields.has("year") || !fields.has("month") || !fields.has("day")) {
    throw badOption("--date-format", pattern, WANTED);
  }
  const clock = fields.has("hour") ? "" : "(?<clock>[ T]\\d\\d?:\\d\\d[\\w:.+ -]{0,30})?";
  const expression = new RegExp(`^${sources.join("")}${clock}$`, "i");
  return {
    isAllDigits,
    toIso(text) {
      const parts = expression.exec(text)?.groups;
      return parts && toIso(parts);
    },
  };
}
