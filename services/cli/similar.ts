import type { Command } from "commander";
import type { SimilarOptions } from "../../shared/model/similar.js";
import { addJobOptions, examples, type JobFlags, list, number } from "./job-options.js";
import { warmThreadsFor } from "./warm.js";

export function addSimilarCommand(program: Command): void {
  const command = program
    .command("similar")
    .summary("the exact k nearest items of each query")
    .description(
      "Prints the exact k nearest items of each query. It works in tiles, so neither input must fit in memory.",
    )
    .argument("<queries>", "a file, glob, directory, s3:// URL, or - for stdin")
    .argument("[items]", "the rows to search (default: the other queries)")
    .optionsGroup("Vectors (one of the first three, or none for .npy, .fvecs and libsvm files):")
    .option("--vector <columns>", "dense: a list column, numeric columns, or a range such as c1..c128", list)
    .option("--features <column>", "sparse: a list of name:weight")
    .option("--text <column>", "text, weighed by TF-IDF")
    .option("--tokens <kind>", "with --text: words or trigrams (default: words)")
    .optionsGroup("Search:")
    .option("--metric <name>", "cosine, angular, dot, euclid, manhattan, jaccard or hamming (default: cosine)")
    .option("-k <n>", "items for each query; negative for the farthest (default: 10)", number)
    .option("--id <column>", "what names a row (default: its number, from 0)")
    .option("--item-id <column>", "what names an item, where that is not --id")
    .option("--select <list>", "'EXPR [as NAME], ...' over the item's columns", list)
    .option("--threshold <x>", "the least similarity, or the greatest distance, that counts", number)
    .option("--block <columns>", "compare only rows that are equal in these columns", list)
    .option("--exclude <file>", "pairs to leave out: a query id and an item id in the first two columns");
  addJobOptions(command)
    .addHelpText(
      "after",
      examples(
        "shardrank similar queries.npy items.npy --metric euclid -k 10",
        "shardrank similar test.jsonl train.jsonl --id id --features features --metric angular --select y",
        "shardrank similar companies.csv --id id --text name --tokens trigrams --block country --threshold 0.6",
      ),
    )
    .action(async (queries: string, items: string | undefined, flags: SimilarOptions & JobFlags) => {
      warmThreadsFor([queries, items ?? queries], flags);
      const [{ runCommand }, { similarCommand }] = await Promise.all([
        import("./run-command.js"),
        import("../library/similar-command.js"),
      ]);
      await runCommand(similarCommand(queries, items, flags), flags);
    });
}
