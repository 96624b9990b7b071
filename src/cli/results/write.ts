import { renameSync } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { FileError } from "../../results/errors.ts";
import { fileText, type Piece, parsed, withLists } from "../../results/pieces.ts";
import { draftOf, type WriteOptions, writeWhole } from "../files.ts";

/** Writes pieces as one `results.json`. */
export function writeSingle(path: string, pieces: AsyncIterable<Piece>, options?: WriteOptions): Promise<void> {
  return writeWhole(path, fileText(withLists(pieces, ["tasks", "simulations"])), options);
}

interface Entry {
  id?: unknown;
  reward_info?: { reward?: unknown } | null;
  [field: string]: unknown;
}

/** Writes pieces in the folder format. By the end of `beforeRename`, the folder must have no `simulations/`. */
export async function writeFolder(folder: string, pieces: AsyncIterable<Piece>, options?: WriteOptions): Promise<void> {
  using draft = draftOf(join(folder, "simulations"));
  const index = new Map<string, object>();
  async function* head(): AsyncGenerator<Piece> {
    for await (const piece of pieces) {
      if (piece.key !== "simulations" && piece.key !== "simulation_index") yield piece;
      if (piece.key !== "simulations" || !piece.item) continue;
      const place = `simulations.${index.size}`;
      const { id, task_id, trial, reward_info, termination_reason, agent_cost, duration }: Entry = Object(
        parsed(piece.text, place),
      );
      // The id becomes a file's name.
      if (typeof id !== "string" || !/^\w[\w.-]{0,199}$/.test(id) || index.has(id.toLowerCase())) {
        throw new FileError(`${place}.id must be unique and fit to name a file.`);
      }
      const reward = reward_info?.reward ?? null;
      index.set(id.toLowerCase(), { id, task_id, trial: trial ?? 0, reward, termination_reason, agent_cost, duration });
      await writeFile(join(draft.path, `${id}.json`), piece.text);
    }
    yield { key: "simulation_index", item: false, text: JSON.stringify([...index.values()]) };
  }
  await mkdir(draft.path);
  await writeWhole(join(folder, "results.json"), fileText(withLists(head(), ["tasks"])), {
    beforeRename() {
      options?.beforeRename?.();
      // The simulations are in place before the file that held them is replaced.
      renameSync(draft.path, join(folder, "simulations"));
    },
  });
}
