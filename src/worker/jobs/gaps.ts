import type { CellResult } from "../../api/jobs.ts";
import type { Run } from "../../api/runs.ts";
import { differingSettings } from "../../api/settings/values.ts";
import type { CellGate } from "../../api/suites.ts";
import { canonicalId } from "../../core/language/localisation.ts";
import { ENGLISH } from "../../core/language/pack.ts";
import { gapBetween, type TaskScores } from "../../core/statistics/gap.ts";
import { allPass } from "../../core/statistics/pass-k.ts";
import { confounders } from "../../suites/comparability.ts";
import type { Env } from "../platform/env.ts";
import { taskTallies } from "../scores/aggregates.ts";
import { pinnedPack } from "../scores/pinned-pack.ts";

interface Side {
  run: Run;
  gate: CellGate;
}

const languageOf = ({ run }: Side): string => run.settings.language ?? ENGLISH;
const isWhole = ({ run }: Side): boolean => run.status === "completed" && run.progress.unscored === 0;

/** The English run that differs from this one in its language alone. Of several, such as one for each seed, the nearest. */
function englishFor({ run, gate }: Side, sides: Side[]): Side | undefined {
  const distance = (other: Side): number => differingSettings(run.settings, other.run.settings).length;
  return sides
    .filter((other) => languageOf(other) === ENGLISH && (other.gate.k ?? 1) === (gate.k ?? 1))
    .filter((other) => confounders(run, other.run, "language").length === 0)
    .sort((a, b) => distance(a) - distance(b))[0];
}

/** pass^k of each task that counts, by its canonical id. */
async function scoresOf(env: Env, { run, gate }: Side): Promise<TaskScores> {
  const pack = await pinnedPack(env, run);
  const files = (await pack?.files()) ?? {};
  const counted = [...(await taskTallies(env, run.id))].filter(([id]) => !gate.flaky?.includes(id));
  return new Map(counted.map(([id, tally]) => [canonicalId(files, id), allPass(tally, gate.k ?? 1)]));
}

/** Each run's place in the table of languages, by its id. Empty if all are in one language. */
export async function languagePlaces(env: Env, sides: Side[]): Promise<Map<string, CellResult["language"]>> {
  const places = new Map<string, CellResult["language"]>();
  if (new Set(sides.map(languageOf)).size < 2) return places;
  const scores = new Map<Side, TaskScores>();
  // One at a time, since each opens a pack.
  for (const side of sides.filter(isWhole)) scores.set(side, await scoresOf(env, side));
  for (const side of sides) {
    const code = languageOf(side);
    const english = englishFor(side, sides);
    const [own, base] = [scores.get(side), english && scores.get(english)];
    const gap = code !== ENGLISH && own && base ? gapBetween(own, base) : null;
    places.set(side.run.id, { code, domain: side.run.settings.domain, gap });
  }
  return places;
}
