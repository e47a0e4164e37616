import { Shape } from "../../layout";
import { byteAt, isDigit, isLetter } from "../bytes";
import { COMMA, MINUS, PLUS, POINT, SLASH, SPACE } from "../characters";

function digitsAt(at: usize, end: usize): i32 {
  let count = 0;
  while (at + count < end && isDigit(byteAt(at + count))) count++;
  return count;
}

/** `03/09/2024`, `9.3.2024` or `3/9/24`, with anything after a space. */
function isDayAndMonth(at: usize, end: usize): bool {
  const first = digitsAt(at, end);
  const mark = byteAt(at + first);
  if (u32(first - 1) > 1 || u32(mark - MINUS) > 2) return false;
  at += first + 1;
  const second = digitsAt(at, end);
  if (u32(second - 1) > 1 || byteAt(at + second) != mark) return false;
  at += second + 1;
  const year = digitsAt(at, end);
  const isYear = year == 4 || (year == 2 && (mark == SLASH || (mark == MINUS && first + second == 4)));
  return isYear && (at + year == end || byteAt(at + year) == SPACE || byteAt(at + year) == COMMA);
}

/** `9-Mar-24`, as Excel shows a date. */
function isShortNamedDate(at: usize, end: usize): bool {
  const day = digitsAt(at, end);
  const hasMarks = byteAt(at + day) == MINUS && byteAt(at + day + 4) == MINUS;
  return (
    u32(day - 1) <= 1 && hasMarks && end == at + day + 7 && byteAt(at + day + 1) > 0x40 && digitsAt(end - 2, end) == 2
  );
}

/** The bytes of a `$`, `£`, `¥`, `€`, `%`, comma, apostrophe, bracket, Unicode minus or no-break space, or 0. */
function ornamentLength(at: usize): i32 {
  const byte = byteAt(at);
  if (byte < 0x80) return i32((u32(byte - 0x24) <= 5 && byte != 0x26) || byte == COMMA);
  const two = load<u16>(at);
  if (two == 0xa3c2 || two == 0xa5c2 || two == 0xa0c2) return 2;
  const three = load<u32>(at) & 0xffffff;
  return three == 0xac82e2 || three == 0x9288e2 || three == 0xaf80e2 ? 3 : 0;
}

/** Whether the rest is a unit or a currency's code: up to three letters after a space. */
function isUnit(at: usize, end: usize): bool {
  if (end - at > 3 || byteAt(at - 1) != SPACE) return false;
  while (at < end && isLetter(byteAt(at))) at++;
  return at == end;
}

/** Digits dressed for a reader: `1,234.50`, `1 234`, `$5`, `12%` or `7 kg`. Not a telephone number or a version. */
function isDressedNumber(start: usize, end: usize): bool {
  let runs = 0;
  let isDressed = false;
  for (let at = start; at < end; ) {
    const digits = digitsAt(at, end);
    const ornament = ornamentLength(at);
    const byte = byteAt(at);
    if (digits) {
      // Only a fraction, after a point or a comma, may have other than three digits.
      const before = byteAt(at - 1);
      if (runs++ > 0 && digits != 3 && before != POINT && before != COMMA) return false;
      at += digits;
    } else if (ornament || byte == SPACE || byte == POINT || (runs == 0 && (byte == MINUS || byte == PLUS))) {
      isDressed = isDressed || ornament > 0 || byte == SPACE;
      at += max(ornament, 1);
    } else {
      return runs > 0 && isUnit(at, end);
    }
  }
  return runs > 0 && isDressed;
}

/**
 * What a word was probably meant as. A column of these must not be ordered as text, so they count toward an order of
 * times or numbers, in which each is then an error that names the option for it.
 */
export function lookalikeShape(start: usize, length: i32): Shape {
  const end = start + length;
  if (isLetter(byteAt(start))) return Shape.Word;
  if (isDayAndMonth(start, end) || isShortNamedDate(start, end)) return Shape.Date;
  return isDressedNumber(start, end) ? Shape.Code : Shape.Word;
}
