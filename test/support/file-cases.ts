import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { similar, sql, top } from "../../services/index.js";
import { CASES } from "./files.js";
import { written } from "./results.js";

export const FILE_CASES = readdirSync(join(CASES, "files"));

/** A case's command line as a call of the library. */
function callOf(folder) {
  const words = readFileSync(join(folder, "command"), "utf8").match(/"[^"]*"|\S+/g);
  const [name, ...rest] = words.map((word) => word.replace(/^"(.*)"$/, "$1"));
  let input = name === "sql" ? "" : join(folder, rest.shift());
  const options = name === "sql" ? { table: {} } : {};
  while (rest.length > 0) {
    const [flag, value] = rest.splice(0, 2);
    const option = flag.replace(/^-+/, "").replace(/-(.)/g, (_, letter) => letter.toUpperCase());
    if (option === "e") input = value.replace("location '", `location '${folder}/`);
    else if (option === "table") options.table[value.split("=")[0]] = join(folder, value.split("=")[1]);
    else options[option] = option === "k" ? Number(value) : option === "exclude" ? join(folder, value) : value;
  }
  return { command: { top, sql, similar }[name], input, options };
}

export async function checkFileCase(name, more) {
  const folder = join(CASES, "files", name);
  const { command, input, options } = callOf(folder);
  const read = (file) => readFileSync(join(folder, file), "utf8");
  const outcome = await written(command, input, { ...options, ...more }).catch((error) => error);
  if (typeof outcome === "string" || !existsSync(join(folder, "or-error"))) expect(outcome).toBe(read("expected.csv"));
  else
    expect(`${outcome.name} ${outcome.message} ${outcome.hint}`).toMatch(
      new RegExp(`^InputError.*${read("or-error").trim()}`),
    );
}
