import { isAscii } from "node:buffer";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { folderWith } from "./support/files.js";

const built = (name) => readFileSync(new URL(`../dist/${name}`, import.meta.url));

/** In a process of its own, because V8 takes bytecode only under the flags that it was made with. */
function usesBytecode(folder) {
  const code = `import { loadBundle } from "${new URL("../scripts/load-bundle.js", import.meta.url)}";
    console.log(loadBundle("${pathToFileURL(folder)}/").script.cachedDataRejected === false);`;
  return JSON.parse(execFileSync(process.execPath, ["--input-type=module", "-e", code], { encoding: "utf8" }));
}

test("saved bytecode is used for the bundle as it was built, and not after an edit of the same length", () => {
  const files = { "bundle.js": built("bundle.js"), "bundle.bytecode": built("bundle.bytecode") };
  const edited = files["bundle.js"].toString().replace("Exact top-k", "Exact TOP-K");
  expect(usesBytecode(folderWith(files))).toBe(true);
  expect(usesBytecode(folderWith({ ...files, "bundle.js": edited }))).toBe(false);
});

test("the bundle is ASCII, which V8 loads without decoding it and holds in half the memory", () => {
  expect(isAscii(built("bundle.js"))).toBe(true);
});
