import picomatch from "picomatch";
import { globPattern, isHidden } from "./names.js";

/** Whether a glob names a path, itself or as part of a folder. It passes over hidden names that it does not spell out. */
export function globMatcher(glob: string): (path: string) => boolean {
  const isMatch = picomatch(globPattern(glob.replace(/\/$/, "")), { posix: true });
  const spelled = glob.split("/");
  return (path) => {
    const names = path.split("/");
    if (names.some((name) => isHidden(name) && !spelled.includes(name))) return false;
    return names.some((_, depth) => isMatch(names.slice(0, depth + 1).join("/")));
  };
}
