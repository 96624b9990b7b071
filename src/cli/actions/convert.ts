import { constants, existsSync } from "node:fs";
import { copyFile, rename, rm } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { FileError, fitted } from "../../results/errors.ts";
import { type Piece, parsed, piecesOfFolder } from "../../results/pieces.ts";
import { FileInfo } from "../../results/record.ts";
import type { ConvertFlags } from "../commands/files.ts";
import { CliError, EXIT } from "../errors.ts";
import { note } from "../output/log.ts";
import { count, print } from "../output/text.ts";
import { filesOf, type ResultsOnDisk, reportingFaults, resultsAt } from "../results/source.ts";
import { writeFolder, writeSingle } from "../results/write.ts";

/** `PATH.bak`, or the first of `PATH.bak2` … that is free. */
function backupOf(path: string, number = 1): string {
  const name = `${path}.bak${number > 1 ? number : ""}`;
  return existsSync(name) ? backupOf(path, number + 1) : name;
}

function piecesOn(results: ResultsOnDisk): AsyncGenerator<Piece> {
  const { head, simulations } = filesOf(results);
  return piecesOfFolder(head, simulations);
}

/** Reads the whole of the results before anything is changed. Returns how many simulations they have. */
async function check(results: ResultsOnDisk): Promise<number> {
  let [simulations, hasInfo] = [0, false];
  for await (const { key, item, text } of piecesOn(results)) {
    const value = parsed(text, key === "simulations" ? `${key}.${simulations}` : key);
    if (key === "info") hasInfo = Boolean(fitted(FileInfo, value, key));
    if (key === "simulations" && item) simulations++;
  }
  if (!hasInfo) throw new FileError(`${results.head} is not a results file: it has no "info".`);
  return simulations;
}

/** Converts between the reference's two formats, in place. It needs no service. */
export async function convert(path: string, { to, backup }: ConvertFlags): Promise<void> {
  const results = resultsAt(path);
  if (!results) throw new CliError(`${path} is not a results file, or a folder with a results.json.`, EXIT.usage);
  const { head } = results;
  const format = results.simulations ? "dir" : "json";
  if (to === format) return print(`${path} is already in the ${format} format.`);
  const simulations = await reportingFaults(check(results));

  // The folder format's file is always results.json, so a file of another name gets a folder of that name.
  const stem = basename(head).replace(/(\.json)?(\.gz)?$/i, "");
  const folder = stem === "results" ? dirname(head) : join(dirname(head), stem);
  const target = join(folder, "results.json");
  const inPlace = target === join(head);
  if (!inPlace && existsSync(stem === "results" ? target : folder)) {
    throw new CliError(
      `${stem === "results" ? target : folder} is in the way. Move it, then convert again.`,
      EXIT.usage,
    );
  }
  if (backup && inPlace) {
    const copy = backupOf(head);
    await copyFile(head, copy, constants.COPYFILE_FICLONE);
    note(`The original is in ${copy}`);
  }
  if (format === "json") await reportingFaults(writeFolder(folder, piecesOn(results)));
  else {
    await reportingFaults(writeSingle(target, piecesOn(results)));
    const old = join(folder, "simulations");
    await (backup ? rename(old, backupOf(old)) : rm(old, { recursive: true }));
  }
  print(`Converted ${count(simulations, "simulation")} to ${format === "json" ? folder : target}`);
}
