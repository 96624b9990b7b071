import { z } from "zod";
import type { ParsedRunRequest, RunSettings, VoicePins } from "../../api/runs.ts";
import { isBuiltin, settingsWhere } from "../../api/settings/table.ts";
import type { RunSecrets } from "../../api/settings/values.ts";
import { localisationOf } from "../../core/language/localisation.ts";
import { trialSeeds } from "../../core/random.ts";
import { type CallRules, type Rules, rulesOf } from "../../core/rules.ts";
import type { Pack } from "../../packs/pack.ts";
import { BackchannelLevel } from "../../voice/language.ts";
import { SpellingTables } from "../../voice/pronunciation.ts";
import { agentService, cascadeVoiceService, isCascaded, resolveAgentSettings } from "../../voice/providers/settings.ts";
import { recordingsOf } from "../../voice/scene.ts";
import { speechModel, speechService } from "../../voice/speech/service.ts";
import type { Env } from "../platform/env.ts";
import { invalid } from "../platform/problem.ts";
import { checkingField } from "../tenants/endpoints.ts";
import {
  accessTo,
  agentKeyOf,
  agentSettingsOf,
  cascadeEndpoint,
  helperEndpoint,
  listenerEndpoint,
  speechSettingsOf,
} from "./endpoints.ts";
import { sceneOf } from "./scenes.ts";

const CASCADE_FIELDS = ["transcription_model", "transcription_url"] as const;
const PROVIDER_FIELDS = [
  "audio_native_provider",
  "audio_native_model",
  "audio_native_url",
  "cascaded_config",
  "reasoning_effort",
  ...CASCADE_FIELDS,
] as const;

/** The parts of a language that only a call reads. A text run takes them as they are. */
const SpokenLanguage = z.object({
  voice: z.object({ backchannel_level: BackchannelLevel.optional() }).nullish(),
  personas: z.record(
    z.string(),
    z.object({ voice: z.object({ spelled_entity_tables: SpellingTables.nullish() }).nullish() }),
  ),
});

const isGiven = (value: unknown): boolean => value !== undefined && value !== null && value !== false;

function checkMode({ agent, agent_protocol, agent_prompt, user_persona }: RunSettings): void {
  if (agent !== "llm_agent") throw invalid("agent", `A call has no ${agent} mode. Leave it out.`);
  if (agent_prompt) throw invalid("agent_prompt", "A call uses the benchmark's own voice instructions. Leave it out.");
  if (user_persona) throw invalid("user_persona", "On a call, speech_complexity sets the persona. Leave it out.");
  if (agent_protocol)
    throw invalid("agent_url", "Your own agent takes a call at audio_native_url, in the OpenAI Realtime protocol.");
}

function agentFields(request: ParsedRunRequest, rules: CallRules): Partial<RunSettings> {
  if (isBuiltin(request.agent_llm ?? "")) {
    const stray = PROVIDER_FIELDS.find((field) => isGiven(request[field]));
    if (stray) throw invalid(stray, `${request.agent_llm} takes the call itself, so ${stray} does not apply.`);
    return {};
  }
  const asked = {
    provider: request.audio_native_provider ?? (request.cascaded_config ? "cascaded" : "openai"),
    reasoningEffort: request.reasoning_effort ?? undefined,
    cascadedConfig: request.cascaded_config ?? undefined,
    url: request.audio_native_url ?? undefined,
  } as const;
  const stray = !isCascaded(asked) && CASCADE_FIELDS.find((field) => isGiven(request[field]));
  if (stray) throw invalid(stray, `${stray} applies only to a cascade. Add cascaded_config (--cascaded-config).`);
  const model = request.audio_native_model ?? (isCascaded(asked) ? request.agent_llm : undefined);
  const agent = checkingField("audio_native_provider", () => resolveAgentSettings({ ...asked, model }, rules));
  return {
    agent_llm: agent.model,
    audio_native_provider: agent.provider,
    audio_native_model: agent.model,
    audio_native_url: agent.url,
    openai_voice: agent.provider === "openai" ? (request.openai_voice ?? null) : null,
    cascaded_config: isCascaded(agent) ? (request.cascaded_config ?? "default") : null,
    ...(request.transcription_model && { transcription_model: request.transcription_model }),
    ...(request.transcription_url && { transcription_url: request.transcription_url }),
    reasoning_effort: agent.reasoningEffort,
  };
}

/** A run's settings with those of its calls filled in. A text run's are given back as they are. */
export function withVoice(request: ParsedRunRequest, settings: RunSettings, { calls }: Rules): RunSettings {
  if (!request.audio_native) {
    const stray = settingsWhere({ group: "voice" }).find(
      (field) => isGiven(request[field]) && field !== "hallucination_retries",
    );
    if (stray) throw invalid(stray, `${stray} applies only to calls. Add audio_native (--audio-native).`);
    return settings;
  }
  checkMode(settings);
  const hallucination_llm = settings.hallucination_retries ? settings.hallucination_llm : null;
  const voiced = { ...settings, ...agentFields(request, calls), hallucination_llm };
  const speech = speechSettingsOf(voiced);
  return { ...voiced, speech_model: speech ? speechModel(speech) : null };
}

/** Checks that all that the calls need can be reached, and says what stands in for parts that the pack lacks. */
export async function planCalls(
  env: Env,
  pack: Pack,
  taskIds: string[],
  run: { settings: RunSettings; secrets: RunSecrets },
): Promise<VoicePins> {
  const { listener_llm, hallucination_llm, speech_complexity } = run.settings;
  const files = await pack.files();
  const language = run.settings.language_pack ?? localisationOf(files)?.pack;
  const fault = language && SpokenLanguage.safeParse(language).error?.issues[0];
  if (fault) throw invalid("language_pack", `The language's ${fault.path.join(".")} is not valid. ${fault.message}.`);
  const [agent, speech] = [agentSettingsOf(run.settings), speechSettingsOf(run.settings)];
  const agentField = agent?.transcriptionUrl ? "transcription_url" : "audio_native_provider";
  if (agent) checkingField(agentField, () => accessTo(env, agentService(agent), agentKeyOf(agent, run.secrets)));
  const { calls } = rulesOf(files);
  const cascadeVoice = agent && cascadeVoiceService(agent, calls);
  if (cascadeVoice)
    checkingField("cascaded_config", () => accessTo(env, cascadeVoice), " It gives the cascade its voice.");
  if (agent && isCascaded(agent)) checkingField("agent_llm", () => cascadeEndpoint(env, agent, run));
  if (speech) checkingField("speech_provider", () => accessTo(env, speechService(speech)));
  if (hallucination_llm) {
    const advice = ' It checks each call for invented facts; "--hallucination-retries 0" does without.';
    checkingField("hallucination_llm", () => helperEndpoint(env, hallucination_llm, run), advice);
  }

  const level = speech_complexity ?? "regular";
  const [seed = 0] = trialSeeds(run.settings.seed, 1);
  const firsts = await Promise.all(taskIds.map((id) => sceneOf(pack, id, level, seed)));
  const scenes = firsts.map(({ scene }) => scene);
  const cutsIn = Object.values(language?.personas ?? {}).some(
    ({ voice }) => voice?.interrupt_tendency === "interrupts",
  );
  const listens =
    (cutsIn && calls.manner === "persona") ||
    scenes.some((scene) => scene.use_llm_backchannel || scene.enable_interruptions);
  if (listens && listener_llm && listener_llm !== "builtin/scripted")
    checkingField(
      "listener_llm",
      () => listenerEndpoint(env, listener_llm, run, calls),
      " It decides when the caller cuts in.",
    );
  const heard = new Set(
    scenes.map(recordingsOf).flatMap(({ background, bursts }) => [background ?? [], bursts].flat()),
  );
  const { recordings } = await pack.voice();
  return {
    generated_noise: [...heard].filter((name) => !Object.hasOwn(recordings, name)).sort(),
    sampled_scenes: firsts.filter(({ isDrawn }) => isDrawn).length,
  };
}
