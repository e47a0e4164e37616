// Preloaded into a command: kills it just before the rename, link or removal whose number is in KILL_AT.
const fs = require("node:fs");

let changes = 0;
for (const name of ["renameSync", "unlinkSync", "rmSync"]) {
  const change = fs[name];
  fs[name] = (...args) => {
    if (++changes === Number(process.env.KILL_AT)) process.kill(process.pid, "SIGKILL");
    return change(...args);
  };
}
