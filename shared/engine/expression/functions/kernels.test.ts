/** The functions that run as kernels, over whole batches of awkward text, against plain JavaScript. */
import { hash } from "node:crypto";
import fc from "fast-check";
import { RE2JS } from "re2js";
import { describe, expect, test } from "vitest";
import { evaluate } from "../../../../test/support/expressions.js";
import { Rejects } from "../../batch/rejects.js";

const sample = (arbitrary, count = 1500, seed = 1) => fc.sample(arbitrary, { numRuns: count, seed });
const textOf = (units, maxLength) =>
  fc.array(fc.constantFrom(...units), { maxLength, size: "max" }).map((parts) => parts.join(""));
const orNull = (arbitrary) => fc.option(arbitrary, { freq: 20 });
const sqlString = (text) => `'${text.replace(/['\\]/g, "\\$&")}'`;

/** Checks an expression against a function of each row's cells, which is not called where one is NULL. */
async function check(text, table, compute) {
  const columns = Object.values(table);
  const wanted = columns[0].map((_, row) => {
    const cells = columns.map((column) => column[row]);
    return cells.includes(null) ? null : (compute(...cells)?.toString() ?? null);
  });
  expect(await evaluate(text, table), text).toEqual(wanted);
}

describe("text", () => {
  const s = sample(orNull(textOf([..."aab/ Zé🚀İ"], 40)));
  const p = sample(orNull(textOf([..."aab/ é"], 3)), 1500, 2);
  const n = sample(orNull(fc.integer({ min: -5, max: 9 }).map(String)));
  const placeOf = (text, part, from) => {
    const found = text.indexOf(part, [...text].slice(0, from - 1).join("").length);
    return from < 1 || from > [...text].length + 1 || found < 0 ? 0 : [...text.slice(0, found)].length + 1;
  };

  test.each([
    ["lower(s)", { s }, (text) => text.toLowerCase()],
    ["upper(s)", { s }, (text) => text.toUpperCase()],
    ["trim(s)", { s }, (text) => text.trim()],
    ["rtrim(s, p)", { s, p }, (text, set) => text.replace(new RegExp(`[${set}]+$`, "u"), "")],
    ["ltrim(s, p)", { s, p }, (text, set) => text.replace(new RegExp(`^[${set}]+`, "u"), "")],
    ["contains(s, p)", { s, p }, (text, part) => text.includes(part)],
    ["startswith(s, p)", { s, p }, (text, part) => text.startsWith(part)],
    ["endswith(s, p)", { s, p }, (text, part) => text.endsWith(part)],
    ["locate(p, s, n)", { s, p, n }, placeOf],
    ["replace(s, 'aa', '$1')", { s }, (text) => text.split("aa").join("$1")],
    ["replace(s, 'a', repeat('é', 99))", { s }, (text) => text.replaceAll("a", "é".repeat(99))],
    [
      "split_part(s, p, n)",
      { s, p, n },
      (text, mark, place) => (+place ? ((mark ? text.split(mark) : [text]).at(place - (place > 0)) ?? "") : null),
    ],
    [
      "substring_index(s, p, n)",
      { s, p, n },
      (text, mark, count) =>
        mark
          ? text
              .split(mark)
              .slice(...(count < 0 ? [count] : [0, count]))
              .join(mark)
          : "",
    ],
    ["concat_ws(p, NULL, s, NULL, s)", { s: s.map((text) => text ?? ""), p }, (text, mark) => text + mark + text],
    ["md5(repeat(s, n))", { s, n }, (text, times) => hash("md5", text.repeat(Math.max(times, 0)))],
  ])("%s", check);

  test("a function is called once for each value of a batch, and a bad value spoils each of its rows", async () => {
    let calls = 0;
    const functions = { twice: (text) => ++calls && text && text + text };
    const x = s.map((_, row) => [null, "", "1", "oops"][row % 4]);
    expect(await evaluate("twice(x)", { x }, { functions })).toEqual(x.map((text) => text && text + text));
    expect(calls).toBe(4);
    const rejects = new Rejects(true);
    expect(await evaluate("factorial(x)", { x }, { rejects })).toEqual(x.map((text) => (text === "1" ? text : null)));
    expect(rejects.skipped).toBe(x.length / 4);
  });
});

test("parse_url finds the parts that the grammar of RFC 3986 does", async () => {
  const tail = textOf(["/", "//", "?", "#", "@", ":", "&", "k=", "k", "é", "Host", "[", "]"], 12);
  const u = sample(orNull(fc.tuple(fc.constantFrom("HTTP://", " a+1:", "1a:", ""), tail).map((two) => two.join(""))));
  const partsOf = (url) => {
    const match = /^([a-z][a-z\d+.-]*):(?:\/\/([^/?#]*))?(([^?#]*)(?:\?([^#]*))?)(?:#(.*))?$/i.exec(url.trim());
    if (!match) return {};
    const [, scheme, authority, file, path, query, ref] = match;
    const [, userinfo, host] = /^(?:(.*)@)?(\[[^\]]*\]|[^:]*)/.exec(authority ?? "");
    return { protocol: scheme.toLowerCase(), authority, userinfo, host, file, path, query, ref };
  };
  const part = sample(orNull(fc.constantFrom(...Object.keys(partsOf("a:")))));
  await check("parse_url(u, part)", { u, part }, (url, name) => partsOf(url)[name]);
  await check("parse_url(u, 'QUERY', 'k')", { u }, (url) => /(?:^|&)k=([^&]*)/.exec(partsOf(url).query ?? "")?.[1]);
});

test("get_json_object follows a path through whatever JSON.parse reads", async () => {
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 4 },
      fc.constantFrom(null, true, 0, -1.5, "", 'é" \\\n'),
      fc.array(tie("value"), { maxLength: 3 }),
      fc.dictionary(fc.constantFrom("a", "b", "é"), tie("value"), { minKeys: 1 }),
    ),
  }));
  const spoil = (text, at) => text.slice(0, at) + text.slice(at + 1);
  const j = sample(fc.tuple(value, fc.nat(1), fc.nat(150)), 4000).map(([tree, gap, at]) =>
    spoil(JSON.stringify(tree, null, gap), at),
  );
  const isObject = (tree) => tree?.constructor === Object;
  /** As Hive's UDFJson has it. A step is a name, or all the subscripts in a row. */
  const follow = (tree, step) => {
    if (step[0] === ".") {
      const member = (own) => (isObject(own) ? own[step.slice(1)] : undefined) ?? null;
      const joined = Array.isArray(tree) && tree.flatMap((own) => member(own) ?? []);
      return joined ? (joined.length > 0 ? joined : null) : member(tree);
    }
    let found = [tree];
    for (const [, index] of step.matchAll(/\[(.)\]/g))
      found = found.filter(Array.isArray).flatMap((own) => (index === "*" ? own : own.slice(+index, +index + 1)));
    return found.length > 1 ? found : (found[0] ?? null);
  };
  const path = sample(textOf([".a", ".é", "[0]", "[1]", "[*]"], 3), 4000).map((steps) => `$${steps}`);
  await check("get_json_object(j, path)", { j, path }, (text, steps) => {
    let tree = null;
    try {
      tree = JSON.parse(text.replace(/"(?:[^"\\]|\\.)*"/gs, (string) => string.replaceAll("\n", "\\n")));
    } catch {
      return null;
    }
    for (const step of steps.match(/\..|(\[.\])+/g) ?? []) tree = follow(tree, step);
    return tree === null || typeof tree === "string" ? tree : JSON.stringify(tree);
  });
  const deep = `${"[".repeat(100_000)}${"]".repeat(100_000)}`;
  await check("get_json_object(j, '$.a')", { j: [`{"a":0,"b":${deep},"\\u0061":1}`] }, () => 1);
});

test("a constant subscript finds what one from a column does", async () => {
  const j = [
    ...[
      '["a", null, "\\u0062", [1, "]"], {"a": 1}]',
      "[]",
      " [1]",
      "[a,b]",
      '[["a",1],["b",2],["a",3]]',
      "[1,",
      "null",
    ],
    ...['{"a": "x", "b": {"c": [1]}, "a": 2}', '{"A": 1}', '{"b": null}', "{}", '{"a"}', "word", "", null],
  ];
  const valuesOf = async (text, type) => {
    const rejects = new Rejects(true);
    const table = { [`j ${type}`.trim()]: j, "n int": j.map(() => "2"), "k string": j.map(() => "b") };
    return [await evaluate(text, table, { rejects }), rejects.skipped];
  };
  for (const [type, ...texts] of [
    ["", "j[n]", "element_at(j, -n)", "j[k]", "array_contains(j, k)"],
    ["array<string>", "j[n]", "array_contains(j, k)"],
    ["map<string,string>", "j[k]"],
  ]) {
    for (const text of texts) {
      const constant = text.replace(/\bn\b/, "2").replace(/\bk\b/, "'b'");
      expect(await valuesOf(constant, type), constant).toEqual(await valuesOf(text, type));
    }
  }
  expect((await valuesOf("size(j)", ""))[0].join(" ")).toBe("5 0 1 2 3 -1 -1 3 1 1 0 -1 -1 -1 -1");
  expect((await valuesOf("j.a", ""))[0].slice(7, 11)).toEqual(["2", "1", null, null]);
});

test.each(["round", "bround", "floor", "ceil", "trunc"])("%s of a double goes by its shortest digits", async (name) => {
  const halves = sample(fc.integer().map((value) => value / 4));
  const x = [
    ...halves,
    ...sample(fc.double({ min: -1e17, max: 1e17, noNaN: true })),
    0.49999999999999994,
    2 ** 51 + 0.5,
  ].map(String);
  const table = { x, "y double": x };
  expect(await evaluate(`${name}(y * 1) = ${name}(x)`, table)).toEqual(x.map(() => "true"));
});

describe("regular expressions", () => {
  const ATOMS = String.raw`a b k é / . \w \W [^a] [a-é] \pL ^ $ \b \B (?i:k) (?i:É) (?m:^) (?m:$) (?s:.) (?:)`.split(
    " ",
  );
  const { pattern } = fc.letrec((tie) => ({
    pattern: fc.oneof(
      { maxDepth: 4 },
      fc.constantFrom(...ATOMS),
      fc.tuple(tie("pattern"), fc.constantFrom("", "", "|"), tie("pattern")).map((parts) => parts.join("")),
      fc
        .tuple(tie("pattern"), fc.constantFrom("", "*", "+", "?", "*?", "+?", "{1,2}"))
        .map(([inner, times]) => `(${inner})${times}`),
    ),
  }));
  // Before a final line feed, `$` is as in Java and not as in re2js.
  const s = sample(orNull(textOf([..."aaabbkK\u212a/ é🚀\n"], 12)), 40).map(
    (text) => text?.replace(/\n$/, "\na") ?? null,
  );

  test("match as re2js does", async () => {
    for (const source of sample(pattern, 250)) {
      const compiled = RE2JS.compile(source);
      const [p, group] = [sqlString(source), compiled.groupCount()];
      await check(`s rlike ${p}`, { s }, (text) => compiled.test(text));
      await check(`split(s, ${p})`, { s }, (text) => JSON.stringify(compiled.split(text, -1)));
      await check(`split(s, ${p})[2]`, { s }, (text) => compiled.split(text, -1)[2]);
      await check(`regexp_extract(s, ${p}, ${group})`, { s }, (text) => {
        const matcher = compiled.matcher(text);
        return matcher.find() ? matcher.group(group) : "";
      });
      const template = `<$${Math.min(group, 1)}>`;
      await check(`regexp_replace(s, ${p}, '${template}')`, { s }, (text) =>
        compiled.matcher(text).replaceAll(template.replace("$0", () => "$&")),
      );
    }
  });

  test("answer for a text that is too long for the kernel", () =>
    check("regexp_extract(s, '(?:a|b|cd)*(e+)$')", { s: ["abee", `${"ab".repeat(200_000)}ee`] }, () => "ee"));
});

test("dates agree with JavaScript's calendar, from the year 0 to 9999", async () => {
  const dates = sample(fc.integer({ min: -719_520, max: 2_932_890 }), 3000).map(
    (day, row) => new Date(86_400_000 * day + ((row * 7_654_321) % 86_400_000)),
  );
  const t = dates.map((date) => date.toISOString());
  const on = (compute) => (text) => compute(new Date(text), text);
  const dayOfYear = (date) => Math.floor((date - new Date(0).setUTCFullYear(date.getUTCFullYear(), 0, 0)) / 86_400_000);
  const plusDays = (date, days) => new Date(+date + 86_400_000 * days);
  const monday = (date) => plusDays(date, -((date.getUTCDay() + 6) % 7));
  await check(`date_format(t, "yyyy-MM-dd'T'HH:mm:ss.SSSX")`, { t }, (text) => text);
  await check(
    "date_format(t, 'E, dd MMM yyyy HH:mm:ss')",
    { t },
    on((date) => date.toUTCString().slice(0, -4)),
  );
  await check(`to_timestamp(t, "yyyy-MM-dd't'HH:mm:ss.SX") = t`, { t }, () => true);
  await check("cast(t as timestamp)", { t }, (text) => text.replace("T", " ").replace(/\.?0*Z/, ""));
  await check("from_unixtime(unix_timestamp(t))", { t }, (text) => text.replace("T", " ").slice(0, 19));
  await check("dayofyear(t)", { t }, on(dayOfYear));
  await check(
    "weekofyear(t)",
    { t },
    on((date) => Math.ceil(dayOfYear(plusDays(monday(date), 3)) / 7)),
  );
  await check(
    "trunc(t, 'week')",
    { t },
    on((date) => monday(date).toISOString().slice(0, 10)),
  );
  await check(
    "month(trunc(t, 'Q'))",
    { t },
    on((date) => date.getUTCMonth() - (date.getUTCMonth() % 3) + 1),
  );
  await check(
    "date_sub(t, 3)",
    { t },
    on((date) => plusDays(date, -3).toISOString().slice(0, 10)),
  );
  await check(
    "datediff(t, '1970-01-01')",
    { t },
    on((date) => Math.floor(date / 86_400_000)),
  );
});
