import { expect, test } from "vitest";
import { fileWith, folderWith } from "../../test/support/files.js";
import { InputError, similar, sql, top } from "../index.js";

const large = fileWith(`g,s\n${Array.from({ length: 1.2e6 }, (_, row) => `g${row % 100},${row}\n`).join("")}`);

test("values keep every digit, and take their types from the final rows", async () => {
  const input = fileWith(`s,big,price,exact,code,flag,day,__proto__
2,9007199254740993,1.50,0.1234567890123456789,007,true,2024-02-29,x
1,5,2,1,7,FALSE,,y
0,word,word,word,word,word,word,word`);
  const { rows, columns } = await top(input, { score: "s", k: 2 });
  expect(rows.map(Object.values)).toEqual([
    [1, 2, 9007199254740993n, 1.5, "0.1234567890123456789", "007", true, "2024-02-29", "x"],
    [2, 1, 5, 2, 1, "7", false, null, "y"],
  ]);
  expect(columns.map(({ type }) => type).join()).toBe(
    "bigint,bigint,bigint,decimal,decimal,string,boolean,date,string",
  );
});

test("iterating gives the rows that awaiting gives, and may stop early", async () => {
  const options = { by: "g", score: "s", k: 100 };
  const seen = [];
  for await (const row of top(large, options)) if (seen.push(row) === 9000) break;
  expect(seen).toEqual((await top(large, options)).rows.slice(0, 9000));
});

test("progress rises to the whole input", async () => {
  const events = [];
  await top(large, { score: "s", onProgress: (progress) => events.push(progress) });
  expect(events.map(({ fraction }) => fraction)).toEqual(events.map(({ fraction }) => fraction).sort((a, b) => a - b));
  expect(events.at(-1)).toMatchObject({ fraction: 1, rowsRead: 1.2e6 });
});

test("a signal stops a running job, and the next job is unharmed", async () => {
  const controller = new AbortController();
  const onProgress = () => setImmediate(() => controller.abort(new Error("enough")));
  await expect(top(large, { score: "s", all: true, signal: controller.signal, onProgress })).rejects.toThrow("enough");
  expect((await top(large, { score: "s", k: 1 })).rows).toEqual([{ rank: 1, g: "g99", s: 1199999 }]);
});

test("jobs may run side by side", async () => {
  const small = fileWith("s\n1\n2\n3\n4\n5\n6");
  const jobs = [1, 2, 3, 4, 5, 6].map((k) => top(k % 2 ? small : large, { score: "s", k }));
  expect((await Promise.all(jobs)).map(({ rows }) => rows.at(-1).s)).toEqual([6, 1199998, 4, 1199996, 2, 1199994]);
});

test("a wrong request rejects with an InputError", async () => {
  await expect(top("no-such-file.csv", { score: "s" })).rejects.toBeInstanceOf(InputError);
});

test.each([
  [() => top(large, { score: "s", grouby: "g" }), 'no option "grouby"'],
  [() => top(large, { score: "s", all: "false" }), '"all" must be true or false'],
  [() => top(large, { score: "s", by: [1] }), '"by" must be a string or an array of strings'],
  [() => top(large, { score: "s", types: new Map() }).explain(), '"types" must be'],
  [() => top(large), "must be an object"],
  [() => similar(large, { metrik: "dot" }), 'no option "metrik"'],
  [() => sql("SELECT 1", { tables: {} }), 'no option "tables"'],
  [() => top(large, { score: "s asc" }), "takes no direction"],
])("a mistaken option is refused, not ignored (%#)", async (job, message) => {
  await expect(Promise.resolve(job())).rejects.toThrow(message);
});

test("a destination that cannot be written is refused before any row is read", async () => {
  const unread = { [Symbol.iterator]: () => expect.unreachable() };
  const folder = folderWith({ "notes.txt": "mine" });
  for (const [options, code] of [
    [{ output: `${folder}/notes.txt/best.csv` }, "UNWRITABLE_OUTPUT"],
    [{ report: `${folder}/notes.txt/a/report.json` }, "UNWRITABLE_OUTPUT"],
    [{ output: `${folder}/` }, "OUTPUT_EXISTS"],
    [{ output: folder }, "OUTPUT_EXISTS"],
    [{ output: "" }, "BAD_OPTION"],
    [{ report: "-" }, "BAD_OPTION"],
  ]) {
    await expect(top(unread, { score: "s", ...options })).rejects.toMatchObject({ code });
  }
});

test("no rows give no rows, even with no columns to name", async () => {
  for (const input of [[], fileWith("", "a.jsonl"), fileWith("[]", "a.json")]) {
    expect((await top(input, { by: "g", per: "p", score: "sum(s)", where: "s > 1" })).rows).toEqual([]);
  }
  await expect(top([{}], { score: "s" })).rejects.toBeInstanceOf(InputError);
});

test("the rank gives way to a column of that name in any case", async () => {
  expect((await top([{ Rank: 5 }], { score: "rank" })).rows).toEqual([{ rank_2: 1, Rank: 5 }]);
});

test.each(["a.csv", "a.tsv"])("one column with NULLs reads back from %s", async (name) => {
  const rows = [null, 'é\n\n"\n\n', null, null, "", "\\N"].map((v) => ({ v }));
  const output = `${folderWith()}/${name}`;
  await sql("SELECT v FROM t", { table: { t: rows }, output });
  expect((await sql("SELECT v FROM t", { table: { t: output } })).rows).toEqual(rows);
});
