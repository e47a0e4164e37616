import { describe, expect, test } from "vitest";
import { top } from "../../../services/index.js";
import { fileWith } from "../../../test/support/files.js";
import { readTable } from "../../../test/support/read-table.js";
import { pluck, written } from "../../../test/support/results.js";
import { parseDelimiter } from "./delimiter.js";

const cellsOf = async (text, options?, name = "a.csv") => (await readTable(text, name, options)).rows;

describe("a file as people save it", () => {
  const clean = {
    names: ["name", "price"],
    rows: [
      ["a b", "1.5"],
      ["c", "1234.25"],
    ],
  };

  test.each([
    ["a byte-order mark and CRLF", "\ufeffname,price\r\na b,1.5\r\nc,1234.25"],
    ["bare returns", "name,price\ra b,1.5\rc,1234.25\r"],
    ["doubled returns", "name,price\r\r\na b,1.5\r\r\nc,1234.25\r\r\n"],
    ["tabs", "name\tprice\na b\t1.5\nc\t1234.25\n"],
    ["pipes", "name|price\na b|1.5\nc|1234.25\n"],
    ["semicolons and points", "name;price\na b;1.5\nc;1234.25\n"],

    ["a sep= line", "sep=:\r\nname:price\r\na b:1.5\r\nc:1234.25\r\n"],
    ["blank rows and bare separators", "\n,\nname,price\n\na b,1.5\n , \nc,1234.25\n,,,\n"],
    ["rows of spaces only", "name,price\na b,1.5\n  ,  \nc,1234.25\n"],
    ["spaces around cells", ' name , price\n "a b" , 1.5\nc ,1234.25 \n'],
    ["a skipped title", 'Prices "2024\n\nname,price\na b,1.5\nc,1234.25\n', { skipRows: 1 }],
  ])("reads cleanly with %s, split at any offset", async (_, text, options = {}) => {
    for (let splitAt = 0; splitAt <= text.length; splitAt++) {
      expect(await readTable(text, "a.csv", { ...options, splitAt })).toMatchObject(clean);
    }
  });

  test.each([
    ["Prices\n\nname,price\na,1\nb,2\n", "TITLE_ROW", "--skip-rows 2"],
    ["Prices;;\nname;price;day\na;1;x\n", "TITLE_ROW", "--skip-rows 1"],
    ["name;price, net\na;1,5\nb;2,5\n", "AMBIGUOUS_DELIMITER", "--delimiter"],

    [Buffer.from("name,price\ncaf\xe9,1\n", "latin1"), "BAD_ENCODING", "--encoding"],
    [Buffer.from("name,price\n", "utf16le"), "BAD_ENCODING", "--encoding"],
    ["PK\x03\x04\x14\x00", "UNKNOWN_FORMAT", "CSV"],
    ["", "EMPTY_INPUT", "--columns"],
  ])("%j is refused with its cause and remedy", async (text, code, remedy) => {
    await expect(readTable(text)).rejects.toMatchObject({ code, hint: expect.stringContaining(remedy) });
  });
});

test("what cells often hold is not taken for the delimiter", async () => {
  expect(await cellsOf("1,a|b\n2,c|d\n", { header: false })).toEqual([
    ["1", "a|b"],
    ["2", "c|d"],
  ]);
  expect(await cellsOf("id,a;b\n1,x;y\n")).toEqual([["1", "x;y"]]);
  expect(await cellsOf("id\tlast, first\n1\tx, y\n", {}, "a.tsv")).toEqual([["1", "x, y"]]);
});

const selected = (text, options?) => written(top, fileWith(text), { order: "1", all: true, ...options });

test.each([
  ['"name";"price"\na b;"1,5"\nc;1.234,25\n', {}],
  ['name,price\na b,"1,5"\nc,"1.234,25"\n', { decimalMark: "," }],
  ["name;price\na b;1,5\nc;1.234,25\n", { types: "price=double" }],
  ['name,price\na b,1.5\nc,"1,234.25"\n', { types: "price=double", decimalMark: "." }],
])("the numbers of %j come out with a point", async (text, options) => {
  expect(await selected(text, options)).toBe("rank,name,price\n1,a b,1.5\n2,c,1234.25\n");
});

test.each(["1.234\nb;2.5\nc;2,5", "1,234\nb;2", "1.234\nb;987"])("%j is refused with its remedy", async (cells) => {
  for (const types of [undefined, "price=decimal"]) {
    const job = top(fileWith(`name;price\na;${cells}\n`), { score: "price", types });
    await expect(job).rejects.toMatchObject({
      code: "AMBIGUOUS_NUMBER",
      hint: expect.stringContaining("--decimal-mark"),
    });
  }
});

test("decimal commas are left alone in a column of words, or one declared a string", async () => {
  expect(await selected("a;b;c\nx;1,5;1,5\ny;2,5;2.000\n3,5;3,5;3\n", { types: "b=string" })).toBe(
    'rank,a,b,c\n1,x,"1,5",1.5\n2,y,"2,5",2000\n3,"3,5","3,5",3\n',
  );
});

describe.each([0, 60, 70_000])("in a file of semicolons, with %i plain rows between the odd ones", (count) => {
  const best = (first, last, options = {}) => {
    const input = fileWith(`note;s\n${first}\n${"x;2\n".repeat(count)}${last}\n`);
    return top(input, { score: "s", k: 1, ...options }).then(({ rows }) => rows[0]);
  };

  test.each([
    ["x;1.234", "x;2,5", 1234],
    ["x;3.234", "x;2.5", 3.234],
    ["x;3,234", "x;2,5", 3.234],
    ["x;1.234.567", "x;2,5", 1234567],
  ])("%s beside %s is %d, whichever comes first", async (odd, witness, s) => {
    expect([await best(odd, witness), await best(witness, odd)]).toMatchObject([{ s }, { s }]);
  });

  test("a number that nothing settles is refused at its line, but only where its value counts", async () => {
    await expect(best("x;1", "x;1.234")).rejects.toThrow(`input.csv:${count + 3}: column "s" holds "1.234"`);
    await expect(best("x;1.234", "x;1", { onBadRow: "skip" })).rejects.toMatchObject({ code: "AMBIGUOUS_NUMBER" });
    expect(await best("x;1", "long;1,234", { score: "length(note)" })).toMatchObject({ s: "1,234" });
  });
});

test("each column has its own decimal mark, whatever the others have", async () => {
  expect(await selected("version;price;sku\n1.5;2,5;1.100\n1.234;1.234;2.250\n")).toBe(
    "rank,version,price,sku\n1,1.5,2.5,1.100\n2,1.234,1234,2.250\n",
  );
});

test.each([
  ["\\t", "\t"],
  ["TAB", "\t"],
  ["\\001", "\x01"],
  ["\\054", ","],
  ["\\x1f", "\x1f"],
  ["\\u00a6", "¦"],
  ["^A", "\x01"],
  ["\\|", "|"],
  ["\\", "\\"],
  ["\\\\t", "\\t"],
  ["::", "::"],
])("the delimiter %s is %j", (text, delimiter) => expect(parseDelimiter(text)).toBe(delimiter));

test("a header alone, or an empty file with named columns, is an empty table", async () => {
  for (const [text, name, options] of [
    ["g,s", "a.csv"],
    ["", "a.csv", { columns: "g,s" }],
    ["[]", "a.json", { columns: "g,s" }],
  ]) {
    const { rows, columns } = await top(fileWith(text, name), { ...options, by: "g", score: "s" });
    expect([rows, columns.map((column) => column.name)]).toEqual([[], ["rank", "g", "s"]]);
  }
});

test("the engine's own lines keep rows that are all NULL", async () => {
  const options = { inputFormat: "lines", skipRows: 1, splitBytes: 2 };
  expect(await cellsOf('a,b\n,\n" ","\\N"\n', { ...options, columns: "a,b" })).toEqual([
    [null, null],
    [" ", "\\N"],
  ]);
  expect(await cellsOf('a\n\n""\n', { ...options, columns: "a" })).toEqual([[null], [""]]);
});

test("ragged rows are skipped and counted once, at any split size", async () => {
  const text = 'g,s\na,1\nb\n"c\nd",2,3\ne,4\n';
  for (let splitBytes = 1; splitBytes < text.length; splitBytes++) {
    expect(await readTable(text, "a.csv", { splitBytes, onBadRow: "skip" })).toMatchObject({
      rows: [
        ["a", "1"],
        ["e", "4"],
      ],
      skipped: 2,
    });
  }
});

describe("dates", () => {
  const ranks = (cells, options) => {
    const input = fileWith(`at\n${cells.map((cell) => `"${cell}"`).join("\n")}`);
    return pluck(top(input, { order: "at", all: true, ties: "dense_rank", ...options }), "rank");
  };

  test("one instant is equal in every spelling that leaves no doubt", async () => {
    const spellings = [
      "2024-03-09T14:05:00Z",
      "2024/3/9 14:05",
      "2024.03.09 14:05:00,000",
      "2024-03-09 16:05:00+02:00",
      "2024-03-09 2:05 PM",
      "9 Mar 2024 14:05",
      "09-MAR-2024 14:05:00 UTC",
      "March 9, 2024, 2:05:00 pm",
      "Sat, 09 Mar 2024 09:05:00 -0500",
    ];
    const cells = ["Mar 9, 2024 12:59 AM", "2024-03-09 01:00", ...spellings, "1 September 2024"];
    expect(await ranks(cells)).toEqual([1, 2, ...spellings.map(() => 3), 4]);
  });

  test.each([
    ["dd/MM/yyyy", "9/3/2024", "2024-03-09"],
    ["mm/dd/yyyy", "03/09/2024 14:05", "2024-03-09 14:05"],
    ["DD.MM.YYYY", "29.02.2023", "29.02.2023"],
    ["M/d/yy h:mm a", "3/9/99 12:05 AM", "1999-03-09 00:05:00"],
    ["%d/%b/%Y:%H:%M:%S %z", "09/Mar/2024:14:05:00 +0200", "2024-03-09 12:05:00"],
    ["dd-MM-yyyy'T'HHmmss.SSS", "09-03-2024T140500.250", "2024-03-09 14:05:00.25"],
  ])("--date-format %s reads %s as %s", async (dateFormat, cell, iso) => {
    expect(await cellsOf(`at,n\n${cell},1`, { dateFormat })).toEqual([[iso, "1"]]);
  });

  test("a format of digits alone applies only to declared columns", async () => {
    const [text, dateFormat] = ["day,id\n20240309,20240310", "yyyyMMdd"];
    await expect(cellsOf(text, { dateFormat })).rejects.toMatchObject({ hint: expect.stringContaining("--types") });
    expect(await cellsOf(text, { dateFormat, types: "day=date" })).toEqual([["2024-03-09", "20240310"]]);
  });

  test("a pattern without a month is refused", async () => {
    await expect(cellsOf("a\n1", { dateFormat: "dd/yyyy" })).rejects.toThrow("--date-format must be");
  });

  test("day or month first is never guessed, and never ordered as text", async () => {
    await expect(ranks(["01/02/2024", "02/01/2023"])).rejects.toMatchObject({
      hint: expect.stringContaining("--date-format"),
    });
    await expect(ranks(["1,234.5", "$9"])).rejects.toMatchObject({ code: "BAD_NUMBER" });
    expect(await ranks(["10.0.0.1", "1.2.13", "555 123 4567"])).toEqual([1, 2, 3]);
  });
});

describe("limits", () => {
  const MIB = 2 ** 20;

  test("a record may be 16MB, and no more", async () => {
    expect((await cellsOf(`a,b\n${"x".repeat(16 * MIB - 3)},1\ny,2`)).map(([, b]) => b)).toEqual(["1", "2"]);
    await expect(cellsOf(`a,b\n${"x".repeat(16 * MIB)},1\n`)).rejects.toThrow(/a.csv:2: the record is longer/);
    await expect(cellsOf(`{"a":1}\n{"a":"${"x".repeat(16 * MIB)}"}`, {}, "a.jsonl")).rejects.toThrow(
      /:2: the record is longer/,
    );
  });

  test("an unclosed quote is named at its line, in a small file or a huge one", async () => {
    await expect(cellsOf('a,b\n1,2\n3,"4\n5,6\n')).rejects.toThrow("a.csv:3: a quote is never closed");
    const huge = fileWith(`a,b\n1,2\n3,"4\n${"555555555,6\n".repeat(2 * MIB)}`);
    await expect(top(huge, { score: "b", splitSize: "4MB" })).rejects.toMatchObject({
      message: expect.stringContaining("input.csv:3: the record is longer"),
      hint: expect.stringContaining("quote"),
    });
  });

  test("a table may have 100,000 columns, and no more", async () => {
    const names = (count) => Array.from({ length: count }, (_, index) => `c${index}`);
    expect((await cellsOf(`${names(100_000)}\nx${names(100_000)}`))[0]).toHaveLength(100_000);
    await expect(cellsOf(`${names(100_001)}\n`)).rejects.toMatchObject({ code: "TOO_MANY_COLUMNS" });
    const rows = names(100_001).map((name) => `{"${name}":1}\n`);
    await expect(cellsOf(rows.join(""), {}, "a.jsonl")).rejects.toMatchObject({ code: "TOO_MANY_COLUMNS" });
  });
});
