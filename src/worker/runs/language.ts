import type { z } from "zod";
import { BUNDLED_LANGUAGES } from "../../../languages/index.ts";
import type { LanguageSettings } from "../../api/languages.ts";
import type { RunRequest } from "../../api/runs.ts";
import { localisationOf } from "../../core/language/localisation.ts";
import { isEnglish, type LanguagePack } from "../../core/language/pack.ts";
import { find } from "../../core/values/value.ts";
import type { Pack } from "../../packs/pack.ts";
import { invalid } from "../platform/problem.ts";

type Request = z.output<typeof RunRequest>;

async function bundled(language: string): Promise<LanguagePack> {
  const text = find(BUNDLED_LANGUAGES, language);
  if (text) return (await import("../../packs/languages/parse.ts")).parseLanguage(`${language}.yaml`, text);
  // The nearest code is no guess at the language that was meant.
  const choices = Object.keys(BUNDLED_LANGUAGES).join(", ");
  throw invalid("language", `There is no language "${language}". Choices: ${choices}. You can add one as a file.`);
}

async function settingsFor(pack: Pack, request: Request): Promise<LanguageSettings> {
  const { language, language_pack: own } = request;
  if (own && language && language !== own.language)
    throw invalid("language", `language is ${language}, but language_pack is for ${own.language}. Leave out language.`);
  if (own) return { language: own.language, language_pack: own };
  const release = localisationOf(await pack.files());
  if (!release) return language ? { language, language_pack: await bundled(language) } : {};
  const held = release.pack.language;
  if (language && language !== held) {
    const lacking = `Release ${pack.manifest.release} has no ${pack.domain.name} in "${language}"`;
    if (request.localize_db === false)
      throw invalid("localize_db", `${lacking} over English data. Try it with its regional data.`);
    throw invalid("language", `${lacking}. Give the language as a file, or choose a 1.x release for a bundled one.`);
  }
  return { language: held, ...(!isEnglish(held) && { localize_db: release.region !== null }) };
}

/** A run's language. A pack that is not the release's is frozen whole, so a later edit never reaches the run. */
export async function planLanguage(pack: Pack, request: Request): Promise<LanguageSettings> {
  const settings = await settingsFor(pack, request);
  if (request.localize_db && settings.language_pack)
    throw invalid("localize_db", "Regional data comes only with the languages of an imported 2.0 release.");
  const spoken = settings.language_pack ?? localisationOf(await pack.files())?.pack;
  if (request.audio_native && spoken && !spoken.voice)
    throw invalid("language", `${spoken.display_name} has no voice sections, so it runs only in text.`);
  if (request.agent === "llm_agent_solo" && !isEnglish(settings.language ?? "en"))
    throw invalid("language", "An agent that works alone holds no conversation. Leave out language.");
  return settings;
}
