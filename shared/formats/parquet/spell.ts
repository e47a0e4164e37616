/** Stored values as text, one at a time, for the kinds and sizes that no vector holds. */
import type { Leaf } from "./schema.js";

const SECONDS_PER_DAY = 86_400n;
const JULIAN_DAY_OF_EPOCH = 2_440_588n;
/** The calendar repeats every 400 years, which brings any day within the reach of a `Date`. */
const DAYS_PER_ERA = 146_097n;

const floorDivide = (value: bigint, unit: bigint): bigint => value / unit - BigInt(value % unit < 0n);

function spellDecimal(value: bigint, scale: number): string {
  const digits = String(value < 0n ? -value : value).padStart(scale + 1, "0");
  const point = digits.length - scale;
  return `${value < 0n ? "-" : ""}${digits.slice(0, point)}${scale > 0 ? "." : ""}${digits.slice(point)}`;
}

function spellDay(day: bigint): string {
  const date = new Date(Number((day % DAYS_PER_ERA) * SECONDS_PER_DAY) * 1000);
  const year = date.getUTCFullYear() + 400 * Number(day / DAYS_PER_ERA);
  return `${year < 0 ? "-" : ""}${String(Math.abs(year)).padStart(4, "0")}${date.toISOString().slice(4, 10)}`;
}

function spellClock(value: bigint, scale: number): string {
  const unit = 10n ** BigInt(scale);
  const seconds = value / unit;
  const parts = [seconds / 3600n, (seconds / 60n) % 60n, seconds % 60n].map((part) => String(part).padStart(2, "0"));
  return parts.join(":") + `.${String(value % unit).padStart(scale, "0")}`.replace(/\.?0*$/, "");
}

function spellTimestamp(value: bigint, scale: number): string {
  const perDay = SECONDS_PER_DAY * 10n ** BigInt(scale);
  const day = floorDivide(value, perDay);
  return `${spellDay(day)} ${spellClock(value - day * perDay, scale)}`;
}

/** DuckDB and PostgreSQL store an endless date or time as the largest integer. */
function spellInfinity(value: bigint, bits: bigint): string | undefined {
  const largest = (1n << (bits - 1n)) - 1n;
  return value === largest ? "infinity" : value === -largest ? "-infinity" : undefined;
}

export function spellInteger({ meaning, scale }: Leaf, value: bigint): string {
  if (meaning === "date") return spellInfinity(value, 32n) ?? spellDay(value);
  if (meaning === "timestamp") return spellInfinity(value, 64n) ?? spellTimestamp(value, scale);
  return meaning === "time" ? spellClock(value, scale) : spellDecimal(value, scale);
}

function spellFloat16(bits: number): string {
  const exponent = (bits >> 10) & 31;
  const fraction = bits & 1023;
  const finite = (exponent ? 1024 + fraction : fraction) * 2 ** (Math.max(exponent, 1) - 25);
  const size = exponent < 31 ? finite : fraction ? Number.NaN : Infinity;
  return String(bits >> 15 ? -size : size);
}

/** For a UUID, an INT96 time, a half-precision float or a decimal. */
export function spellBytes({ meaning, scale }: Leaf, stored: Buffer): string {
  if (meaning === "uuid") return stored.toString("hex").replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
  if (meaning === "float16") return spellFloat16(stored[0] | (stored[1] << 8));
  if (meaning === "int96") {
    const day = BigInt(stored.readInt32LE(8)) - JULIAN_DAY_OF_EPOCH;
    return spellTimestamp(day * SECONDS_PER_DAY * 10n ** 9n + stored.readBigInt64LE(), 9);
  }
  return spellDecimal(BigInt.asIntN(8 * stored.length, BigInt(`0x0${stored.toString("hex")}`)), scale);
}
