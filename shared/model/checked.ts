/**
 * Whether this process checks itself as it runs, at some cost in speed and memory: every allocation in the heap gets
 * guard bytes, and every plan is validated as if a stranger had sent it. `npm test` sets SHARDRANK_CHECKED=1, and
 * threads and child processes inherit it. It is a switch and not a second build, so the code under test is what ships.
 */
export const IS_CHECKED = process.env.SHARDRANK_CHECKED === "1";
