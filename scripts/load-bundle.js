/**
 * Runs dist/bundle.js, with the bytecode that the build saved for it. The build copies this function's text into each
 * entry point, so it imports nothing.
 *
 * V8 ignores bytecode from another version of itself, but of the source it checks only the length. So the saved file
 * starts with a copy of the source, and is used only if that is still equal. Comparing takes a fraction of the time
 * that loading a hash function would.
 * @param {string} folder the URL of dist/
 */
export function loadBundle(folder) {
  const { readFileSync } = process.getBuiltinModule("node:fs");
  const { Script } = process.getBuiltinModule("node:vm");
  const url = new URL("bundle.js", folder);
  const source = readFileSync(url);
  const saved = readFileSync(new URL("bundle.bytecode", folder));
  const cachedData = source.equals(saved.subarray(0, source.length)) ? saved.subarray(source.length) : undefined;
  const script = new Script(source.toString(), { filename: "shardrank/dist/bundle.js", cachedData });
  const require = process.getBuiltinModule("node:module").createRequire(url);
  const resolve = (name) => process.getBuiltinModule("node:url").pathToFileURL(require.resolve(name)).href;
  const entries = {};
  script.runInThisContext()(entries, require, url.href, resolve, (name) => import(name));
  return { entries, script };
}
