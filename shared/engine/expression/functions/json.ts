import { quoted } from "../../../model/errors.js";
import { formatNested, type Tree } from "../../batch/nested.js";
import type { Definitions } from "../definition.js";
import { ANY, BadArgument, parsed, TEXT } from "../parameters.js";
import { scalar, specialized } from "../scalar.js";

/** A member's name, an element's index, or null for every element. */
type Step = string | number | null;

const PATH = parsed((path): Step[] => {
  const steps = [...path.slice(1).matchAll(/\.([^.[]+)|\['([^']*)'\]|\[(\d+)\]|\[\*\]/gy)];
  if (path[0] === "$" && steps.map(([whole]) => whole).join("") === path.slice(1)) {
    return steps.map(([, name, quotedName, index]) => (index ? Number(index) : (name ?? quotedName ?? null)));
  }
  throw new BadArgument("BAD_PATTERN", `${quoted(path)} is not a JSON path`, { hint: "Write it as $.name[0].other." });
});

/** A token of JSON text that is known to be valid. */
const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|[^\s[\]{}:,"]+|\S/g;

/** A container's children as JSON text, so that every digit stays. An object's alternate between name and value. */
function childrenOf(json: string): string[] {
  const children = [""];
  let depth = 0;
  for (const [token] of json.matchAll(TOKEN)) {
    depth -= Number(token === "]" || token === "}");
    if (depth === 1 && (token === "," || token === ":")) children.push("");
    else if (depth > 0) children[children.length - 1] += token;
    depth += Number(token === "[" || token === "{");
  }
  return children[0] === "" ? [] : children;
}

/** As in Hive, a name that meets an array is looked up in each of its elements. */
function follow(json: string, step: Step): { values: string[]; isMany: boolean } {
  const children = childrenOf(json);
  if (json[0] === "{") {
    const place = children.findLastIndex((child, at) => at % 2 === 0 && JSON.parse(child) === step);
    return { values: place < 0 ? [] : [children[place + 1]], isMany: false };
  }
  if (typeof step === "number") return { values: children.slice(step, step + 1), isMany: false };
  const objects = children.filter((child) => child[0] === "{");
  return { values: step === null ? children : objects.flatMap((child) => follow(child, step).values), isMany: true };
}

function getJsonObject(json: string, path: Step[]): string | null {
  try {
    JSON.parse(json);
  } catch {
    return null;
  }
  let values = [json.trim()];
  let isMany = false;
  for (const step of path) {
    const found = values.map((value) => follow(value, step));
    values = found.flatMap((each) => each.values);
    isMany ||= found.some((each) => each.isMany);
  }
  if (isMany && values.length > 1) return `[${values}]`;
  const [value = "null"] = values;
  return value === "null" || value[0] === '"' ? JSON.parse(value) : value;
}

export const JSON_FUNCTIONS: Definitions = {
  get_json_object: scalar([{ ...TEXT, accepts: ANY.accepts }, PATH], "string", getJsonObject),
  to_json: specialized([1, 1], ([{ type }]) => scalar([ANY], "string", (tree: Tree) => formatNested(tree, type))),
};
