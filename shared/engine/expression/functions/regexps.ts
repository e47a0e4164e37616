/** Patterns run on RE2, whose time is linear in the text, so that no pattern can hang a worker. */
import type { Matcher, RE2JS } from "re2js";
import { quoted } from "../../../model/errors.js";
import { lazily } from "../../../model/lazy.js";
import type { DataType } from "../../../model/types.js";
import type { Definitions } from "../definition.js";
import { BadArgument, INTEGER, optional, parsed, TEXT } from "../parameters.js";
import { checkLength, scalar } from "../scalar.js";

const re2 = lazily<typeof import("re2js")>("re2js");

const STRING_LIST: DataType = { kind: "list", element: "string" };

/** Text with no special character but escaped ones, which needs no engine. */
const PLAIN = /^(?:[^\\^$.*+?()[\]{}|]|\\[^\p{L}\d])+$/u;

function compile(pattern: string): RE2JS {
  try {
    return re2().RE2JS.compile(pattern, /\(\?<[=!]/.test(pattern) ? re2().RE2JS.LOOKBEHINDS : 0);
  } catch (error) {
    const reason = (error as Error).message.replace(/^error parsing regexp: /, "");
    throw new BadArgument("BAD_PATTERN", `${quoted(pattern)} is not a valid regular expression: ${reason}`, {
      hint: "The syntax is RE2's, which has no backreferences, lookahead or possessive quantifiers.",
    });
  }
}

interface Finder {
  test(text: string): boolean;
  /** Keeps empty parts. A positive limit is the most parts to give. */
  split(text: string, limit?: number): string[];
}

function finderFor(pattern: string): Finder {
  if (!PLAIN.test(pattern)) {
    const compiled = compile(pattern);
    return {
      test: (text) => compiled.test(text),
      split: (text, limit = 0) => compiled.split(text, limit > 0 ? limit : -1),
    };
  }
  const plain = pattern.replace(/\\(.)/gs, "$1");
  return {
    test: (text) => text.includes(plain),
    split(text, limit = 0) {
      const parts = text.split(plain);
      return limit > 0 && limit < parts.length
        ? [...parts.slice(0, limit - 1), parts.slice(limit - 1).join(plain)]
        : parts;
    },
  };
}

const PATTERN = parsed(compile);
const FINDER = parsed(finderFor);

function checkGroup(pattern: RE2JS, group: number): void {
  if (group >= 0 && group <= pattern.groupCount()) return;
  throw new BadArgument("BAD_PATTERN", `The regular expression ${quoted(pattern.pattern())} has no group ${group}`, {
    hint: "Group 0 is the whole match. The default is group 1.",
  });
}

/** Java's replacement text: `$1` is a group, and a backslash makes the next character plain. */
const REPLACEMENT = parsed((text): (string | number)[] =>
  Array.from(text.matchAll(/\$(\d)|\\(.)|[^$\\]+|./gs), ([whole, group, escaped]) =>
    group ? Number(group) : (escaped ?? whole),
  ),
);

function replace(text: string, pattern: RE2JS, parts: (string | number)[]): string {
  const matcher = pattern.matcher(text);
  let result = "";
  let copied = 0;
  while (matcher.find()) {
    result += text.slice(copied, matcher.start());
    for (const part of parts) result += typeof part === "string" ? part : (matcher.group(part) ?? "");
    copied = matcher.end();
    checkLength(result.length);
  }
  return result + text.slice(copied);
}

function extractAll(matcher: Matcher, group: number): (string | null)[] {
  const found: (string | null)[] = [];
  while (matcher.find()) found.push(matcher.group(group));
  return found;
}

const [COMMAS, COLONS] = [finderFor(","), finderFor(":")];

function textToMap(text: string, entries = COMMAS, halves = COLONS): (string | null)[][] {
  const pairs = entries.split(text).map((entry) => halves.split(entry, 2));
  return [...new Map(pairs.map(([key, value = null]) => [key, value]))];
}

const withGroup = {
  check(_text: unknown, pattern: RE2JS, group: number | null = 1): void {
    if (pattern && group !== null) checkGroup(pattern, group);
  },
};

export const REGEXPS: Definitions = {
  rlike: scalar([TEXT, FINDER], "boolean", (text, finder) => finder.test(text)),
  split: scalar([TEXT, FINDER, optional(INTEGER)], STRING_LIST, (text, finder, limit) => finder.split(text, limit)),
  str_to_map: scalar(
    [TEXT, optional(FINDER), optional(FINDER)],
    { kind: "map", key: "string", value: "string" },
    textToMap,
  ),
  regexp_extract: scalar(
    [TEXT, PATTERN, optional(INTEGER)],
    "string",
    (text, pattern, group = 1) => {
      const matcher = pattern.matcher(text);
      return matcher.find() ? matcher.group(group) : "";
    },
    withGroup,
  ),
  regexp_extract_all: scalar(
    [TEXT, PATTERN, optional(INTEGER)],
    STRING_LIST,
    (text, pattern, group = 1) => extractAll(pattern.matcher(text), group),
    withGroup,
  ),
  regexp_replace: scalar([TEXT, PATTERN, REPLACEMENT], "string", replace, {
    check(_text, pattern, parts) {
      for (const part of (pattern && parts) ?? []) if (typeof part === "number") checkGroup(pattern, part);
    },
  }),
};
