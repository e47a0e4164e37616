import { Arena } from "../../kernels/arena.js";

/** For work outside any batch. The result must not point into the arena. */
export function withArena<T>(work: (arena: Arena) => T): T {
  const arena = new Arena();
  try {
    return work(arena);
  } finally {
    arena.dispose();
  }
}
