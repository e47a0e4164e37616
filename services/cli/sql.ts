import type { Command } from "commander";

export function addSqlCommand(_program: Command): void {}
