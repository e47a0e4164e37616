import { Command } from "commander";
import { addClusterCommands } from "./cluster.js";
import { exitOnError } from "./exit.js";
import { addSimilarCommand } from "./similar.js";
import { addSqlCommand } from "./sql.js";
import { addTopCommand } from "./top.js";

const program = new Command("shardrank")
  .description("Exact top-k per group and exact nearest neighbours, on one machine or a cluster.")
  .version("0.1.0")
  .showSuggestionAfterError()
  .exitOverride();

addTopCommand(program);
addSimilarCommand(program);
addSqlCommand(program);
addClusterCommands(program);

program.parseAsync().catch(exitOnError);
