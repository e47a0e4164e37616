import { describe, expect, test } from "vitest";
import { top } from "../services/index.js";
import { fileWith, folderWith } from "./support/files.js";
import { pluck, written } from "./support/results.js";

const table = (...rows) => fileWith(["g,id,s", ...rows].join("\n"));
const ids = (input, options) => pluck(top(input, { by: "g", score: "s", ...options }), "id");
const ranked = async (input, options) =>
  (await top(input, { by: "g", score: "s", ...options })).rows.map(({ rank, id }) => `${rank}${id}`);

describe("scores", () => {
  test.each(["", "\\N", "NA", "n/a", "Null", "NaN"])(
    "%j ranks last in either direction, and is kept",
    async (missing) => {
      const input = table("a,p,4", `a,q,${missing}`, "a,r,9");
      expect(await ids(input, { k: 3 })).toEqual(["r", "p", "q"]);
      expect(await ids(input, { k: -3 })).toEqual(["p", "r", "q"]);
    },
  );

  test.each(["pqr", "prq", "qpr", "qrp", "rpq", "rqp"])("NaN does not win in the order %s", async (order) => {
    const input = table(...[...order].map((id) => `a,${id},${{ p: 3, q: 6, r: "NaN" }[id]}`));
    for (const types of [undefined, "s=double"]) expect(await ids(input, { k: 1, types })).toEqual(["q"]);
  });

  test.each([undefined, "s=double"])("-0 ties with 0 (types: %s)", async (types) => {
    expect(await ranked(table("a,p,-0.0", "a,q,0.0", "a,r,-3"), { ties: "rank", k: 1, types })).toEqual(["1p", "1q"]);
  });

  test("integers, decimals and floats share one exact order", async () => {
    const ascending = [
      "-inf",
      "-1e308",
      "-9007199254740993",
      "-9007199254740992",
      "-1.5",
      "-5e-324",
      "0",
      "1e-7",
      ".1",
    ];
    ascending.push(
      "0.10000000000000000000000000000000000001",
      "+2",
      "1e2",
      "100.5",
      "9007199254740992",
      "9007199254740993",
      "Infinity",
    );
    const input = table(...ascending.map((score, id) => `a,${id},${score}`));
    expect(await ids(input, { all: true })).toEqual([...ascending.keys()].reverse());
    expect(await ranked(table("a,p,1e2", "a,q,100.00", "a,r,0100"), { ties: "rank", k: 1 })).toEqual([
      "1p",
      "1q",
      "1r",
    ]);
  });

  test("times keep their nanoseconds and their zones", async () => {
    const times = [
      "2021-03-04 05:06:07.000000001",
      "2021-03-04T05:06:07.000000002Z",
      "2021-03-04 06:06:06+01:00",
      "2021-03-05",
    ];
    expect(await ids(table(...times.map((time, id) => `a,${id},${time}`)))).toEqual([3, 1, 0, 2]);
  });

  test("a decimal after a million integers wins", async () => {
    expect(await ids(table(`${"a,p,1000000\n".repeat(1e6)}a,q,2000000.5`), { k: 1 })).toEqual(["q"]);
  });

  test.each([{ score: "s" }, { order: "s desc" }])("a stray word is an error, never text order: %j", async (order) => {
    const job = top(table("a,p,9", "a,q,10", "a,r,oops"), order);
    await expect(job).rejects.toMatchObject({
      message: expect.stringMatching(/input\.csv:4: column "s" holds "oops", not a number/),
      hint: expect.stringContaining("--types"),
    });
  });

  test("a column of mostly words is text, wherever its numbers sit", async () => {
    const numbers = Array.from({ length: 40_000 }, (_, row) => `a,n${row},${1917 + row}`);
    const input = table(...numbers, ...numbers.map((_, row) => `a,w${row},Up`), "a,x,Alien", "a,y,Heat", "a,z,Jaws");
    for (const splitSize of [undefined, "50KB"]) {
      expect(await pluck(top(input, { order: "s", k: 1, splitSize }), "s")).toEqual([10000]);
      expect(await pluck(top(input, { order: "s desc", k: 1, splitSize }), "id")).toEqual(["w0"]);
    }
  });

  test("text orders by UTF-8 bytes", async () => {
    expect(await pluck(top(table("a,p,🚀", "a,q,ａ", "a,r,b"), { order: "s" }), "s")).toEqual(["b", "ａ", "🚀"]);
  });
});

describe("ties", () => {
  test("dense ranks start again in each group", async () => {
    const input = table("a,p,7", "a,q,7", "a,r,3", "b,s,7", "b,t,7", "b,u,3");
    expect(await ids(input, { ties: "dense_rank", k: 1 })).toEqual(["p", "q", "s", "t"]);
  });

  test("each_top_k gives dense ranks to k rows", async () => {
    expect(await ranked(table("a,p,8", "a,q,8", "a,r,8", "a,s,6"), { ties: "each_top_k", k: 3 })).toEqual([
      "1p",
      "1q",
      "1r",
    ]);
  });

  test("a tie may be longer than a batch", async () => {
    const ranks = await pluck(
      top(table(`a,p,9\n${"a,x,5\n".repeat(1e5)}a,t,1`), { score: "s", ties: "rank", k: 2 }),
      "rank",
    );
    expect(ranks).toEqual([1, ...Array(1e5).fill(2)]);
  });
});

describe("groups", () => {
  test("codes stay as written, and sort numbers first", async () => {
    const input = table(
      ...["NA", "7", "007", "0E8", "0E0", "10", "9007199254740993", "9007199254740992"].map((g) => `${g},x,1`),
    );
    expect((await written(top, input, { by: "g", score: "s", select: "g" })).split("\n").slice(1, -1)).toEqual(
      ["0E0", "0E8", "007", "7", "10", "9007199254740992", "9007199254740993", "NA"].map((g) => `1,${g}`),
    );
  });

  test("the keys of several columns never run together", async () => {
    const input = table('"a,b",c,1', 'a,"b,c",2', "__proto__,c,3", ',"",4', '"",,5');
    expect(await pluck(top(input, { by: "g,id", score: "s", k: 1 }), "s")).toEqual([5, 3, 2, 1, 4]);
  });

  test("a hot NULL key is one group, and is pruned before the shuffle", async () => {
    const rows = Array.from({ length: 1e6 }, (_, row) => `,x,${String(row).padStart(6, "0")}`).join("\n");
    const { rows: best, report } = await top(table(rows), { by: "g", score: "s", k: 2, splitSize: 2.6e6 });
    expect(best.map((row) => row.s)).toEqual([999999, 999998]);
    expect(report.stages[0]).toMatchObject({ mapTasks: 4, hottestKeys: [{ key: "", share: 1 }] });
    expect(report.shuffleRows).toBeLessThanOrEqual(8);
  });

  test("one key with half of the rows is spread evenly under --all", async () => {
    const rows = Array.from(
      { length: 1e5 },
      (_, row) => `${row % 2 ? "hot" : `g${row % 1000}`},${row},${(row * 7919) % 10007}`,
    );
    const { report } = await top(table(rows.join("\n")), { by: "g", score: "s", all: true, reducers: 8 });
    expect(report.stages[0].skewRatio).toBeLessThanOrEqual(1.5);
  });
});

describe("input", () => {
  test("a header and no rows gives a header and no rows", async () => {
    expect(await written(top, table(), { by: "g", score: "s" })).toBe("rank,g,id,s\n");
  });

  test("a huge k reserves nothing", async () => {
    expect(await ids(table("a,p,1", "a,q,2"), { k: 5e12 })).toEqual(["q", "p"]);
  });

  test("a split may fall anywhere in a quoted cell", async () => {
    const text = 'g,id,s\na,"x\na,fake,99\ny",1\na,p,2\n';
    const input = fileWith(text);
    for (let splitSize = 1; splitSize <= text.length; splitSize++) {
      const { rows, report } = await top(input, { by: "g", score: "s", k: 1, splitSize });
      expect([rows.map((row) => row.id), report.rowsRead]).toEqual([["p"], 2]);
    }
  });

  test("files are matched by column name", async () => {
    const folder = folderWith({ "1.csv": "g,id,s\na,70,1", "2.csv": "G,s,id\na,9,3" });
    expect((await top(folder, { by: "g", score: "s", k: 1 })).rows).toEqual([{ rank: 1, g: "a", id: 3, s: 9 }]);
  });

  test("an unreadable file is named", async () => {
    const folder = folderWith({ "1.csv": "g,id,s\na,p,1", "2.csv.gz": Buffer.from([0x1f, 0x8b, 8, 0]) });
    await expect(top(folder, { score: "s" })).rejects.toThrow("2.csv.gz");
  });

  test("an input column named rank is kept", async () => {
    expect(await written(top, fileWith("rank,s\nx,1"), { score: "s" })).toBe("rank_2,rank,s\n1,x,1\n");
  });

  test("skipped rows are counted, whether or not they would have won", async () => {
    const input = table("a,p,9", "a,q", "a,r,oops", "a,s,1", "a,t,2,3");
    const { rows, report } = await top(input, { score: "s", k: 1, onBadRow: "skip" });
    expect([rows.map((row) => row.id), report.rowsSkipped]).toEqual([["p"], 3]);
  });
});
