import type { Domain, Files } from "../core/domain.ts";
import { localisationOf } from "../core/language/localisation.ts";
import engineMap from "../core/official.json" with { type: "json" };
import { rulesOf } from "../core/rules.ts";
import { fingerprint, type NamedText, type OfficialMap, type ReleaseText, Wording } from "../core/wording.ts";
import voiceMap from "../voice/official.json" with { type: "json" };
import { collectConstants, collectPythonText } from "./python-text.ts";

/** The text of a Python file under `src/tau2`, if the release has it. */
export type ReadPython = (path: string) => Promise<string | undefined>;

const GUIDANCE_FILE = "multilingual/agent_guidance.py";

/** A release's wording about languages: a constant is found by its name, and any other literal by its fingerprint. */
export async function readPhrases(domain: Domain, python: ReadPython): Promise<NamedText> {
  const phrases: Record<string, string> = {};
  const unresolved: string[] = [];
  const guidance = domain.languageGuidance && { domain_guidance: [GUIDANCE_FILE, domain.languageGuidance.constant] };
  for (const [name, [file = "", constant = ""]] of Object.entries({ ...engineMap.named.constants, ...guidance })) {
    const all = Object.entries(collectConstants((await python(file)) ?? ""));
    const found = all.filter(([key]) => key === constant || key.startsWith(`${constant}.`));
    for (const [key, text] of found) phrases[name + key.slice(constant.length)] = text;
    if (found.length === 0) unresolved.push(name);
  }
  for (const [name, { file, fingerprint: wanted, holes }] of Object.entries(engineMap.named.literals)) {
    const text = collectPythonText((await python(file)) ?? "").strings.find((one) => fingerprint(one) === wanted);
    let hole = 0;
    if (text === undefined) unresolved.push(name);
    else phrases[name] = text.replaceAll("{}", () => `{${holes[hole++]}}`);
  }
  return { phrases, unresolved };
}

/** A release does not lack a phrase that it has done away with. */
function withoutRetired(map: OfficialMap): OfficialMap {
  const kept = Object.entries(map.phrases).filter(([, official]) => !map.retired?.includes(official));
  return { ...map, phrases: Object.fromEntries(kept) };
}

export function wordingFor(domain: Domain, text: ReleaseText | undefined, files?: Files): Wording {
  const named = files && localisationOf(files);
  if (!text) return new Wording([], undefined, named);
  const maps = [engineMap, voiceMap, ...(domain.official ? [domain.official.map] : [])];
  return new Wording(rulesOf(files).generation > 1 ? maps.map(withoutRetired) : maps, text, named);
}
