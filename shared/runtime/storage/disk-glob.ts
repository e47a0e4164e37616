/** Expands a glob one name at a time, as a shell does, so that a link counts like the file or folder that it points to. */
import { existsSync, readdirSync, realpathSync, statSync } from "node:fs";
import { join } from "node:path";
import picomatch from "picomatch";
import { globPattern, isGlob, isHidden } from "./names.js";

const isFolder = (path: string): boolean => existsSync(path) && statSync(path).isDirectory();

const visibleIn = (path: string): string[] =>
  isFolder(path) ? readdirSync(path).filter((name) => !isHidden(name)) : [];

/** A folder and all those below it. A link back to one that the search is already `inside` is not followed. */
function foldersFrom(path: string, inside: readonly string[] = []): string[] {
  const real = isFolder(path) ? realpathSync(path) : undefined;
  if (!real || inside.includes(real)) return [];
  return [path, ...visibleIn(path).flatMap((name) => foldersFrom(join(path, name), [...inside, real]))];
}

function step(paths: readonly string[], name: string): string[] {
  if (name === "**") return paths.flatMap((path) => foldersFrom(path));
  if (!isGlob(name)) return paths.map((path) => join(path, name)).filter(existsSync);
  const isMatch = picomatch(globPattern(name), { posix: true });
  return paths.flatMap((path) => visibleIn(path).flatMap((entry) => (isMatch(entry) ? [join(path, entry)] : [])));
}

export function expandGlob(glob: string): string[] {
  // Alternatives that span names, as in `{2023/12,2024/01}`, become globs of their own.
  const [, before, choices, after] = /^(.*?)\{([^{}]*\/[^{}]*)\}(.*)$/s.exec(glob) ?? [];
  if (choices) return choices.split(",").flatMap((choice) => expandGlob(before + choice + after));
  return glob.split("/").reduce(step, [glob.startsWith("/") ? "/" : "."]);
}
