/** Hive's `get_json_object`. A value keeps its text, so that no digit is lost. */
import { NULL_LENGTH } from "../../layout";
import { append, byteAt, commonLength, intAt, setInt, setSpan, spanAt } from "../bytes";
import { CLOSE_BRACE, CLOSE_BRACKET, COLON, COMMA, OPEN_BRACE, OPEN_BRACKET, QUOTE } from "../characters";
import { JsonKind } from "../json/constants";
import { atomKind, NULL_WORD, readAtom, readString, skipSpace, unescapedEnd } from "../json/scalars";
import { StepKind } from "./operations";

/** A step of a path. A name's bytes follow it. */
@unmanaged
class Step {
  kind: StepKind;
  /** An index, or the length of a name. */
  size: i32;

  /** @inline */
  get name(): usize {
    return changetype<usize>(this) + offsetof<Step>();
  }
}

// Scratch space: the string that was last read, the closers of the open containers, and where the values found start.
let unescaped: usize = 0;
let closers: usize = 0;
let found: usize = 0;
let foundCount = 0;

/** @inline */
function skip(at: usize): usize {
  return skipSpace(at, true);
}

/** Reads a member's name and colon, and returns the start of its value, or 0. @inline */
function readName(at: usize): usize {
  at = byteAt(at) == QUOTE ? readString(at, unescaped) : 0;
  if (!at) return 0;
  at = skip(at);
  return byteAt(at) == COLON ? skip(at + 1) : 0;
}

/** The first token after a value, or 0 if that is not JSON. It does not recurse, so no depth is too great. */
function passValue(at: usize): usize {
  let depth = 0;
  do {
    if (depth > 0 && byteAt(closers + depth) == CLOSE_BRACE) at = readName(at);
    if (!at) return 0;
    const first = byteAt(at);
    if (first == OPEN_BRACE || first == OPEN_BRACKET) {
      const closer = first == OPEN_BRACE ? CLOSE_BRACE : CLOSE_BRACKET;
      store<u8>(closers + ++depth, closer);
      at = skip(at + 1);
      if (byteAt(at) != closer) continue;
    } else {
      at = first == QUOTE ? readString(at, unescaped) : readAtom(at);
      if (!at || (first != QUOTE && atomKind == JsonKind.NonFinite)) return 0;
      at = skip(at);
    }
    for (; depth > 0 && byteAt(at) == byteAt(closers + depth); depth--) at = skip(at + 1);
    if (depth == 0) break;
    if (byteAt(at) != COMMA) return 0;
    at = skip(at + 1);
  } while (depth > 0);
  return at;
}

/** In valid JSON, the start of the next element or member, or else the closer. @inline */
function nextItem(at: usize): usize {
  at = passValue(at);
  return byteAt(at) == COMMA ? skip(at + 1) : at;
}

/** The last value of that name in an object, or 0. */
function findMember(object: usize, step: Step): usize {
  let value: usize = 0;
  for (let at = skip(object + 1); byteAt(at) != CLOSE_BRACE; at = nextItem(at)) {
    at = readName(at);
    const length = i32(unescapedEnd - unescaped);
    if (length == step.size && commonLength(unescaped, step.name, length) >= length) value = at;
  }
  return value;
}

/** As in Hive, a name that meets an array is looked up in each of its objects. */
function follow(value: usize, path: usize, pathEnd: usize): void {
  if (path == pathEnd) {
    setInt(found, foundCount++, i32(value));
    return;
  }
  const step = changetype<Step>(path);
  const isName = step.kind == StepKind.Name;
  const rest = isName ? step.name + step.size : step.name;
  if (byteAt(value) == OPEN_BRACE && isName) {
    const member = findMember(value, step);
    if (member) follow(member, rest, pathEnd);
  } else if (byteAt(value) == OPEN_BRACKET) {
    for (let at = skip(value + 1), index = 0; byteAt(at) != CLOSE_BRACKET; at = nextItem(at), index++) {
      if (isName && byteAt(at) == OPEN_BRACE) follow(at, path, pathEnd);
      else if (!isName && (step.kind == StepKind.Every || index == step.size)) follow(at, rest, pathEnd);
    }
  }
}

/** Copies a value without the space between its tokens, and returns the end. */
function writeValue(to: usize, at: usize): usize {
  for (const end = passValue(at); at < end; ) {
    const next = byteAt(at) == QUOTE ? readString(at, unescaped) : at + 1;
    to = append(to, at, i32(next - at));
    at = skip(next);
  }
  return to;
}

/** One string loses its quotes, and several values make an array. Returns the end, or 0 for NULL. */
function writeFound(to: usize): usize {
  const first = usize(intAt(found, 0));
  if (foundCount == 0 || (foundCount == 1 && load<u32>(first) == NULL_WORD)) return 0;
  if (foundCount == 1) return byteAt(first) == QUOTE && readString(first, to) ? unescapedEnd : writeValue(to, first);
  for (let item = 0; item < foundCount; item++) {
    store<u8>(to, item == 0 ? OPEN_BRACKET : COMMA);
    to = writeValue(to + 1, intAt(found, item));
  }
  store<u8>(to, CLOSE_BRACKET);
  return to + 1;
}

/** `scratch` is 5 times `room`, which is `roomFor.jsonScratch`. No result is longer than its text. */
export function followJsonPaths(
  spans: usize,
  paths: usize,
  rows: i32,
  scratch: usize,
  room: i32,
  data: usize,
  to: usize,
): void {
  unescaped = scratch + room;
  closers = scratch + 2 * room;
  found = scratch + 3 * room;
  for (let row = 0; row < rows; row++) {
    const cell = spanAt(spans, row);
    const path = spanAt(paths, row);
    setSpan(to, row, data, NULL_LENGTH);
    if ((cell.length | path.length) < 0) continue;
    // The readers of JSON stop at a control character, so the text is copied to end with one.
    const end = append(scratch, cell.start, cell.length);
    store<u8>(end, 0);
    if (passValue(skip(scratch)) != end) continue;
    foundCount = 0;
    follow(skip(scratch), path.start, path.start + path.length);
    const written = writeFound(data);
    if (!written) continue;
    spanAt(to, row).length = i32(written - data);
    data = written;
  }
}
