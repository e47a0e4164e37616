// Runs one job through the library: node library.js JSON
import { similar, sql, top } from "#dist/index.js";

const { command, inputs, options } = JSON.parse(process.argv[2]);
await { top, similar, sql }[command](...inputs, options);
