// `npm start` ranks the bundled example; `npm start -- ARGS` runs any command.
import { installAndBuild } from "./setup.js";

installAndBuild();
if (process.argv.length === 2) {
  process.argv.push("top", "examples/clicks.csv", "--by", "page_id", "--score", "clicks", "-k", "3");
} else {
  process.chdir(process.env.INIT_CWD ?? ".");
}
await import("../dist/cli.js");
