/**
 * Runs dist/bundle.js, with the bytecode that the build saved for it. V8 ignores bytecode from another version of
 * itself, and compiles as usual. The build copies this function's text into each entry point, so it imports nothing.
 * @param {string} folder the URL of dist/
 */
export function loadBundle(folder) {
  const { readFileSync } = process.getBuiltinModule("node:fs");
  const { Script } = process.getBuiltinModule("node:vm");
  const url = new URL("bundle.js", folder);
  const cachedData = readFileSync(new URL("bundle.bytecode", folder));
  const script = new Script(readFileSync(url, "utf8"), { filename: "shardrank/dist/bundle.js", cachedData });
  const require = process.getBuiltinModule("node:module").createRequire(url);
  const resolve = (name) => process.getBuiltinModule("node:url").pathToFileURL(require.resolve(name)).href;
  const entries = {};
  script.runInThisContext()(entries, require, url.href, resolve, (name) => import(name));
  return { entries, script };
}
