import { fileText, type Say, type Setting } from "../../src/core/index.ts";
import { localisationOf } from "../../src/core/language/localisation.ts";
import { optionsOf } from "../../src/elicitation/elicitation.ts";
import { caseOf } from "./set-up.ts";
import { orderFor } from "./state.ts";

export const POLICIES = {
  directed: "agent_directed_policy.md",
  voice: "scaffolded_policy.md",
  text: "scaffolded_policy_text.md",
};
export const GUIDELINES = {
  voice: "simulation_guidelines_voice_tools_outbound.md",
  text: "simulation_guidelines_tools_outbound.md",
};

/** A run always names its strategy. A bare environment or a listing, which may not, gets the one that works in text. */
export const isDirected = (setting: Setting): boolean => optionsOf(setting).elicitation_strategy === "agent_directed";

const channelOf = ({ variant }: Setting): "voice" | "text" => (variant.audio_native ? "voice" : "text");

export function policy(setting: Setting): string {
  const rules = fileText(setting, POLICIES[isDirected(setting) ? "directed" : channelOf(setting)]);
  if (!setting.task) return rules;
  const { form, organisation, blanks } = caseOf(setting.task);
  const order = JSON.stringify(orderFor(form, organisation, blanks), null, 2);
  return `${rules.trimEnd()}\n\n${setting.wording.say`# The call to make\n\n${order}`}`;
}

export function userGuidelines(setting: Setting): string {
  const { region, pack } = localisationOf(setting.files) ?? {};
  if (region)
    return setting.wording
      .say`You have been rung by a company, and this is a ${channelOf(setting)} conversation in ${pack?.display_name}. Open with the greeting in your scenario, and keep to the rest of it. Give only what is asked for, always from get_entity, and never mention a tool or a field name. Asked to repeat, do not spell. Asked how a value is written, give its characters in their own script, with a comma and a space between them.\n<PERSONA_GUIDELINES>\nWrite ###STOP### once the caller has finished.\n`;
  const guidelines = fileText(setting, GUIDELINES[channelOf(setting)]);
  const offer = setting.wording.say`- When you are asked to repeat a name or an address, offer to spell it.\n`;
  return isDirected(setting) ? guidelines.replace(offer, "") : guidelines;
}

/** The usual instruction advises having things spelled, which would choose the agent's method for it. */
export function voiceInstruction(setting: Setting, cascaded: boolean): string | undefined {
  const { say } = setting.wording;
  if (!isDirected(setting)) return undefined;
  const instruction = cascaded
    ? say`You work in customer service, on the telephone. You read a transcript, which may have wrong spellings and punctuation. What you write is spoken, so use no lists or markup. Keep to the policy.`
    : say`You work in customer service, on the telephone. Talk as a person would, and keep to the policy.`;
  return instruction.trim();
}

export function callerReminder(say: Say): string {
  return say`Remember that you are the person who was rung. Do not speak as the agent.`;
}

export function directedCalleeInstructions(say: Say): string {
  return say`Your first turn is just "Hello?". Once you know who is calling, help them, and answer only what they ask. Fetch a value with get_entity before you say it, and never mention a tool; after an error, try a listed field name without a word. Say a value as you would aloud, also when asked to repeat it. Spell it only on request: call note_spell_request, then spell from the fetched text. If a look-up gives a phrase with an exact value in brackets, say the phrase, and the exact value only when asked. When a value is read back, ignore spaces and punctuation that nobody could hear, call note_readback, and then agree or correct it. End the call when the caller has what they need.`;
}
