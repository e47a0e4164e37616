import { createRequire } from "node:module";

/** Loads a module when a function first needs it, which keeps it out of every other job's start-up. */
export function lazily<Module>(name: string): () => Module {
  let module: Module | undefined;
  return () => {
    module ??= createRequire(import.meta.url)(name) as Module;
    return module;
  };
}
