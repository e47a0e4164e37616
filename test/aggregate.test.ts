import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { top } from "../services/index.js";
import { cli } from "./support/cli.js";
import { askDuckDb } from "./support/duckdb.js";
import { fileWith, folderWith } from "./support/files.js";
import { grouped } from "./support/plans.js";
import { pluck, written } from "./support/results.js";

const column = (cells) => fileWith(`x,pad\n${cells.map((cell) => `${cell},p\n`).join("")}`);

/** The CSV line of a global aggregate, which must be the same in one task and in many. */
async function totalOf(select, cells, options = {}) {
  const [whole, split] = await Promise.all(
    [{}, { splitSize: 16, reducers: 2 }].map((run) =>
      written(grouped([], select), column(cells), { ...options, ...run }),
    ),
  );
  expect(split).toBe(whole);
  return whole.split("\n")[1];
}

test("nothing is pruned before it is summed", async () => {
  const input = folderWith({ "1.csv": "id,v\nx,5\nz,4\n", "2.csv": "id,v\ny,5\nz,4\n" });
  const { rows, report } = await top(input, { per: "id", score: "sum(v) as total", k: 1, splitSize: 13 });
  expect(report.stages[0].mapTasks).toBe(2);
  expect(rows).toEqual([{ rank: 1, id: "z", total: 8 }]);
});

test("a global aggregate over no rows gives one row", async () => {
  const select = "count(*), count(distinct x), sum(x), avg(x), min(x), collect_list(x)";
  expect(await totalOf(select, [])).toBe("0,0,,,,[]");
  expect(await totalOf("count(*), sum(x)", [])).toBe("0,");
});

describe("sums", () => {
  test.each([
    [["0.1", "0.2", "NA", ""], "0.3,0.15"],
    [["1.50", "2"], "3.50,1.75"],
    [["9223372036854775807", "9223372036854775807", "1"], "18446744073709551615,6148914691236517000"],
    [["1e40", "0.000000000000000001", "-1e40"], "0.000000000000000001,3.3333333333333334e-19"],
    [
      ["999999999999999999", "0.00000000000000000000000001"],
      "999999999999999999.00000000000000000000000001,500000000000000000",
    ],
    [["inf", "1"], "Infinity,Infinity"],
  ])("of the text %j are exact", async (cells, expected) => {
    expect(await totalOf("sum(x), avg(x)", cells)).toBe(expected);
  });

  test.each([
    [[1e100, 1, -1e100], "1"],
    [[1e308, 1e308, -1e308], "1e+308"],
    [[1e308, 1e308], "Infinity"],
    [[5e-324, 5e-324], "1e-323"],
    [[2 ** 53, 1, 2 ** -60], "9007199254740994"],
    [["Infinity", "-Infinity", 1], "NaN"],
  ])("of the doubles %j are rounded once", async (cells, expected) => {
    expect(await totalOf("sum(x)", cells, { types: "x=double" })).toBe(expected);
  });

  test("of any doubles are the nearest double to the true sum", async () => {
    const doubles = (size) =>
      fc.array(fc.double({ min: -size, max: size, noNaN: true }), { minLength: 1, maxLength: 30 });
    const ordinary = fc.array(
      fc.integer().map((value) => value / 1e4),
      { minLength: 1, maxLength: 30 },
    );
    // Doubling is exact, and so is printing a multiple of 2^-1074 in decimal. Number() then rounds correctly.
    const inUnits = (value) => (Number.isInteger(value) ? BigInt(value) << 1074n : inUnits(2 * value) >> 1n);
    const property = fc.asyncProperty(fc.oneof(doubles(1e300), doubles(100), ordinary), async (cells) => {
      const exact = cells.reduce((total, value) => total + inUnits(value), 0n) * 5n ** 1074n;
      expect(await totalOf("sum(x)", cells, { types: "x=double" })).toBe(String(Number(`${exact}e-1074`)));
    });
    await fc.assert(property, { seed: 1, numRuns: 40 });
  });
});

describe("untyped cells", () => {
  test("order as numbers, times or words, by what most of them are", async () => {
    expect(await totalOf("min(x), max(x)", ["9", "10", "NA", "1.50"])).toBe("1.50,10");
    expect(await totalOf("max(x)", ["2024-1-9", "2024-1-10"])).toBe("2024-1-10");
    expect(await totalOf("min(x), max(x)", ["9", "1917", "Up", "Alien", "Heat", "Jaws"])).toBe("1917,Up");
  });

  test("are distinct by their bytes, unless they are summed", async () => {
    expect(await totalOf("count(distinct x), sum(distinct x)", ["7", "007", "7.0", "1"])).toBe("4,8");
  });

  test.each(["sum(x)", "max(x)", "avg(distinct x)"])(
    "%s names a stray word's line, or skips its whole row",
    async (call) => {
      const cells = ["4", "oops", "4"];
      await expect(grouped([], [call])(column(cells), {})).rejects.toThrow(/input\.csv:3: column "x" holds "oops"/);
      const { rows, report } = await grouped([], [call, "count(*) as n"])(column(cells), { onBadRow: "skip" });
      expect([rows[0].n, report.rowsSkipped]).toEqual([2, 1]);
    },
  );
});

test.each([
  ["bigint", ["007", "7", "-9223372036854775808", "1200", "0", ""], "-9223372036854775808 0 7 1200 "],
  [
    "decimal",
    ["1.50", "1.5", "-0.00120", "1e50", "-1.5e-60", "12345678901234567890.0001"],
    "-0.0012 -1.5e-60 1.5 12345678901234567890.0001 1e+50",
  ],
  ["double", ["-0.0", "0", "NaN", "-inf", "0.1", ""], "-Infinity 0 0.1 NaN "],
  [
    "timestamp",
    ["2024-03-09T01:00:00+01:00", "2024-03-09", "1969-12-31 23:59:59.000000001"],
    "1969-12-31 23:59:59.000000001 2024-03-09 00:00:00",
  ],
])("equal values of a %s are one group, in one spelling", async (type, cells, expected) => {
  const text = await written(grouped("x", "x, count(*)"), column(cells), { types: { x: type } });
  expect(
    text
      .trim()
      .split("\n")
      .slice(1)
      .map((line) => line.split(",")[0])
      .join(" "),
  ).toBe(expected);
});

test("a key with half of the rows does not fill one reducer of count(distinct)", async () => {
  const input = fileWith("");
  await askDuckDb(
    `COPY (SELECT if(i % 2 = 0, 'hot', 'p' || i % 1000) AS page, i AS uid FROM range(100000) r(i)) TO '${input}'`,
  );
  const { rows, report } = await top(input, { per: "page", score: "count(distinct uid) as uv", k: 1, reducers: 8 });
  expect(rows).toEqual([{ rank: 1, page: "hot", uv: 50_000 }]);
  expect(report.stages[0]).toMatchObject({
    shuffleRows: 100_000,
    hottestKeys: expect.arrayContaining([expect.objectContaining({ key: "hot" })]),
  });
  for (const stage of report.stages.slice(0, 2)) expect(stage.skewRatio).toBeLessThan(1.5);
});

test("a key with half of the rows does not fill one reducer of --all", async () => {
  const input = fileWith(
    `g,s\n${Array.from({ length: 40_000 }, (_, row) => `${row % 2 ? "hot" : row % 999},${(row * 7919) % 10_007}\n`).join("")}`,
  );
  const { report } = await top(input, { by: "g", score: "s", all: true, reducers: 8, output: fileWith("") });
  expect(report.stages[0].skewRatio).toBeLessThan(1.5);
});

test("mappers combine their rows, and reducers pass on only what can win", async () => {
  const input = column(Array.from({ length: 20_000 }, (_, row) => row % 1000));
  const { report } = await top(input, { per: "x", score: "count(*)", k: 3, reducers: 2 });
  expect(report.stages[0]).toMatchObject({ shuffleRows: 1000, rowsWritten: 6 });
});

test("buckets that outgrow a reducer's memory are dealt out again", async () => {
  const names = Array.from({ length: 8 }, (_, index) => `to_ordered_list(pad, x, '-k ${index + 1}') as c${index}`);
  const input = fileWith(
    `x,pad\n${Array.from({ length: 150 }, (_, row) => `${row % 50},${`${row}-`.repeat(9000)}\n`).join("")}`,
  );
  const command = grouped("x", ["x", ...names]);
  expect((await written(command, input, { memory: "16MB", threads: 2 })) === (await written(command, input, {}))).toBe(
    true,
  );
});

test("typed and dictionary-coded columns give what their text gives", async () => {
  const [parquet, csv] = [fileWith("", "input.parquet"), fileWith("")];
  const rows = `SELECT nullif('p' || i % 37, 'p5') AS g, nullif(i % 11, 3) AS n, (i % 1000 / 8)::DECIMAL(9, 3) AS d,
    DATE '2024-01-01' + (i % 9)::INT AS day FROM range(20000) t(i)`;
  for (const path of [parquet, csv]) await askDuckDb(`COPY (${rows}) TO '${path}'`);
  for (const by of ["g", "n", "day, g"]) {
    for (const select of ["count(*), sum(d), avg(n), max_by(g, d)", "count(distinct n), min(day)"]) {
      const command = grouped(by, `${by}, ${select}`);
      expect(await written(command, parquet, {})).toBe(await written(command, csv, {}));
    }
  }
});

test("a list past the limit is refused", async () => {
  const input = column(Array.from({ length: 20 }, () => "x".repeat(2 ** 20)));
  await expect(grouped([], "collect_list(x)")(input, {})).rejects.toMatchObject({ code: "LIST_TOO_LONG" });
});

describe("top", () => {
  const input = fileWith("g,id,s\na,p,4\na,q,\na,,9\na,r,4\nb,t,NA\n");

  test("--as list holds exactly the rows that --as rows gives", async () => {
    const options = { by: "g", score: "s", k: 2, ties: "rank", as: "list" };
    expect((await top(input, { ...options, select: "id" })).rows).toEqual([
      { g: "a", top: [null, "p", "r"] },
      { g: "b", top: ["t"] },
    ]);
    expect(await pluck(top(input, { ...options, k: 1, where: "g = 'a'" }), "top")).toEqual([
      [{ g: "a", id: null, s: 9 }],
    ]);
  });

  test("--as map holds distinct scores, with the last row of each", async () => {
    const options = { by: "g", select: "id", as: "map" };
    expect(await written(top, input, { ...options, score: "s" }, "out.jsonl")).toBe(
      '{"g":"a","top":[[9,null],[4,"r"]]}\n{"g":"b","top":null}\n',
    );
    expect((await pluck(top(input, { ...options, score: "s", k: -1 }), "top"))[0]).toEqual([[4, "r"]]);
    expect((await pluck(top(input, { ...options, order: "s", k: 1 }), "top"))[0]).toEqual([[4, "r"]]);
  });

  test("--per gives by, per and the order keys, and --select may use the score's alias", async () => {
    expect(await written(top, input, { by: "g", per: "s", order: "count(*) desc, s", k: 1 })).toBe(
      "rank,g,s,count(*)\n1,a,4,2\n1,b,,1\n",
    );
    expect(
      await written(top, input, { per: "g", score: "count(id) as n", select: "g, N * 2 as twice", as: "list" }),
    ).toBe('top\n"[{""g"":""a"",""twice"":6},{""g"":""b"",""twice"":2}]"\n');
  });

  test.each([
    [["--score", "count(*)"], /needs --per/],
    [["--per", "g", "--score", "s"], /"s" has no single value.*--per/s],
    [["--per", "g", "--score", "sum(max(s))"], /aggregate/],
    [["--per", "g", "--score", "count(*)", "--where", "sum(s) > 1"], /--where.*aggregate/],
    [["--per", "g", "--score", "max_by(id)"], /takes 2 arguments/],
    [["--order", "s, id", "--as", "map"], /one order key/],
    [["--score", "s", "--as", "set"], /--as/],
  ])("refuses %j", async (flags, message) => {
    const { status, stderr } = await cli(["top", input, ...flags]);
    expect(stderr).toMatch(message);
    expect(status).toBe(2);
  });
});
