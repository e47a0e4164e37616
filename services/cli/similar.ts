import type { Command } from "commander";

export function addSimilarCommand(_program: Command): void {}
