import { canonicalId } from "../../core/language/localisation.ts";
import { rulesOf } from "../../core/rules.ts";
import type { SpeechComplexity } from "../../core/voice.ts";
import type { Pack } from "../../packs/pack.ts";
import { type Scene, sampleScene, trialScene } from "../../voice/scene.ts";

/** A task's scene in the trial with this seed. A task has the same in every language, so only the language differs. */
export async function sceneOf(
  pack: Pack,
  taskId: string,
  level: SpeechComplexity,
  seed: number,
): Promise<{ scene: Scene; isDrawn: boolean }> {
  const files = await pack.files();
  const id = canonicalId(files, taskId);
  const own = await pack.scene(id, level);
  if (own) return { scene: own, isDrawn: false };
  const isByTrial = rulesOf(files).calls.drawsScenes === "by_trial";
  return { scene: isByTrial ? await trialScene(id, level, seed) : sampleScene(id, level), isDrawn: true };
}
