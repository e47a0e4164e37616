import {
  chmodSync,
  lstatSync,
  readdirSync,
  readFileSync,
  renameSync,
  statSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { expect, test } from "vitest";
import { folderWith } from "../../../test/support/files.js";
import { testStorage, writeFolder } from "../../../test/support/storage-contract.js";
import { storage } from "./storage.js";

testStorage(folderWith);

test("follows links to files and folders, but not round a loop", async () => {
  const folder = folderWith({ "data/a.csv": "a", "other/b.csv": "b" });
  symlinkSync("../other", join(folder, "data/linked"));
  symlinkSync("../other/b.csv", join(folder, "data/c.csv"));
  symlinkSync(".", join(folder, "data/loop"));
  const files = await storage.list(join(folder, "data"));
  expect(files.map((file) => file.path.slice(folder.length))).toEqual([
    "/data/a.csv",
    "/data/c.csv",
    "/data/linked/b.csv",
  ]);
});

test("a broken link is an error, since its rows would go missing", async () => {
  const folder = folderWith({ "a.csv": "a" });
  symlinkSync("gone.csv", join(folder, "b.csv"));
  await expect(storage.list(folder)).rejects.toThrow(/b\.csv: there is no such file/);
  await expect(storage.list(`${folder}/*.csv`)).rejects.toThrow(/b\.csv: there is no such file/);
});

test("a glob matches links to files and goes through links to folders", async () => {
  const folder = folderWith({ "real/a.csv": "a", "data/b.csv": "b" });
  symlinkSync("../real", join(folder, "data/day"));
  symlinkSync("../real/a.csv", join(folder, "data/c.csv"));
  const names = async (glob) => (await storage.list(join(folder, glob))).map((file) => file.path.slice(folder.length));
  expect(await names("data/*.csv")).toEqual(["/data/b.csv", "/data/c.csv"]);
  expect(await names("data/*/a.csv")).toEqual(["/data/day/a.csv"]);
  expect(await names("data/d*")).toEqual(["/data/day/a.csv"]);
});

test("output goes through a link, and a private file stays private throughout", async () => {
  const folder = folderWith({ "real.csv": "old" });
  chmodSync(join(folder, "real.csv"), 0o600);
  symlinkSync("real.csv", join(folder, "link.csv"));
  const modes = () => readdirSync(folder).map((name) => statSync(join(folder, name)).mode & 0o777);
  function* chunks() {
    yield Buffer.from("new");
    expect([modes(), readFileSync(join(folder, "real.csv"), "utf8")]).toEqual([[0o600, 0o600, 0o600], "old"]);
  }
  await storage.writeFile(join(folder, "link.csv"), chunks());
  expect(lstatSync(join(folder, "link.csv")).isSymbolicLink()).toBe(true);
  expect([modes(), readFileSync(join(folder, "real.csv"), "utf8")]).toEqual([[0o600, 0o600], "new"]);
});

test("a file saved in the folder while a job writes it is kept", async () => {
  const out = join(folderWith({ "out/_SUCCESS": "" }), "out/");
  function* chunks() {
    writeFileSync(join(out, "notes.txt"), "mine");
    yield Buffer.from("a");
  }
  await expect(writeFolder(out, [{ name: "part-00000", chunks: chunks() }])).rejects.toThrow("notes.txt");
  expect(readdirSync(out)).toEqual(["_SUCCESS", "notes.txt"]);
});

test("a file and a folder never take each other's place", async () => {
  const folder = folderWith({ file: "mine", "folder/a": "mine" });
  const refused = { name: "InputError" };
  await expect(storage.writeFile(join(folder, "folder"), [])).rejects.toMatchObject(refused);
  await expect(storage.writeFile(join(folder, "file/below"), [])).rejects.toMatchObject(refused);
  await expect(writeFolder(join(folder, "file/"), [])).rejects.toMatchObject(refused);
  expect(readdirSync(folder, { recursive: true }).sort()).toEqual(["file", "folder", "folder/a"]);
});

test("removing a link leaves what it points to", async () => {
  const folder = folderWith({ "kept/a": "a" });
  symlinkSync("kept", join(folder, "link"));
  await storage.remove(join(folder, "link/"));
  expect(readdirSync(folder, { recursive: true }).sort()).toEqual(["kept", "kept/a"]);
});

test.each([
  ["replaced", (path, other) => renameSync(other, path)],
  ["rewritten", (path) => writeFileSync(path, "two")],
])("a file that is %s with the same size and modification time fails its reader", async (_, change) => {
  const folder = folderWith({ "a.csv": "one", "b.csv": "two" });
  const [path, other] = [join(folder, "a.csv"), join(folder, "b.csv")];
  utimesSync(path, 1e9, 1e9);
  const [file] = await storage.list(path);
  await setTimeout(20);
  change(path, other);
  utimesSync(path, 1e9, 1e9);
  const elsewhere = { ...file, listed: { ...file.listed, machine: "another" } };
  for (const listed of [file, elsewhere]) {
    await expect((await storage.open(listed)).close()).rejects.toMatchObject({ code: "INPUT_CHANGED" });
  }
});

test("another machine may read its own older copy of a file", async () => {
  const [file] = await storage.list(folderWith({ "a.csv": "one" }));
  const copy = { ...file, version: "1:1", listed: { machine: "another", atMs: Date.now() + 100 } };
  await expect((await storage.open(copy)).close()).resolves.toBeUndefined();
});

test("writers of one folder at the same time leave one whole result", async () => {
  const out = join(folderWith(), "out/");
  const parts = (text) => [0, 1].map((part) => ({ name: `part-${part}`, chunks: [Buffer.from(text)] }));
  await Promise.all([..."abcdef"].map((text) => writeFolder(out, parts(text))));
  expect(readdirSync(out)).toEqual(["_SUCCESS", "part-0", "part-1"]);
  expect(readFileSync(join(out, "part-0"))).toEqual(readFileSync(join(out, "part-1")));
});
