import { ShardrankError } from "../../model/errors.js";
import { childPath } from "../../runtime/storage/locations.js";
import { storage } from "../../runtime/storage/storage.js";

/** Blocks past the budget, one file each, in storage that every service shares. */
export class Spill {
  constructor(
    private readonly root: string,
    private readonly prefix: string,
  ) {}

  async write(job: string, block: string, encoded: Uint8Array): Promise<void> {
    try {
      await storage.writeFile(this.pathOf(job, block), [encoded]);
    } catch (cause) {
      throw new ShardrankError("SPILL_FAILED", `Cannot spill: ${(cause as Error).message}`, {
        hint: "Check the space and the permissions at --spill.",
      });
    }
  }

  read(job: string, block: string): Promise<Uint8Array | undefined> {
    return storage.readFile(this.pathOf(job, block));
  }

  /** A file that stays for now goes with its job's folder. */
  async remove(job: string, blocks: readonly string[]): Promise<void> {
    for (const block of blocks) await storage.remove(this.pathOf(job, block)).catch(() => {});
  }

  removeJob(job: string): Promise<void> {
    return storage.remove(childPath(this.root, this.prefix, job));
  }

  private pathOf(job: string, block: string): string {
    return childPath(this.root, this.prefix, job, block.replaceAll("/", "."));
  }
}
