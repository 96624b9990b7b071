import { type Domain, defineDomain } from "../../src/core/index.ts";
import type { Elicitation } from "../../src/elicitation/elicitation.ts";
import { bankFile, cellOf, Family } from "./banks.ts";
import { directedCalleeTools, scaffoldedCalleeTools } from "./callee.ts";
import { directedTools, scaffoldedTools } from "./desk.ts";
import { draw } from "./generator/index.ts";
import map from "./official.json" with { type: "json" };
import {
  callerReminder,
  GUIDELINES,
  isDirected,
  POLICIES,
  policy,
  userGuidelines,
  voiceInstruction,
} from "./prompts.ts";
import { calleeSetUp, deskSetUp } from "./set-up.ts";
import { spellingDetector } from "./spelling.ts";
import { stage } from "./stage.ts";
import { CalleeDb, DeskDb } from "./state.ts";
import { STIMULI_PART, Stimuli } from "./stimuli.ts";
import callee from "./text/callee.md" with { type: "text" };
import desk from "./text/desk.md" with { type: "text" };
import directed from "./text/directed.md" with { type: "text" };
import scaffolded from "./text/scaffolded.md" with { type: "text" };
import spoken from "./text/spoken.md" with { type: "text" };
import typed from "./text/typed.md" with { type: "text" };
import { versions } from "./versions.ts";

const SOURCES = [
  "agent_directed",
  "complications",
  "environment",
  "localized",
  "prompts",
  "time_display",
  "tools",
  "user_tools",
  "utils",
];

const elicitation: Elicitation = {
  defaults: { elicitation_strategy: "agent_directed", complication_rate: 1, task_seed: null },
  objection({ elicitation_strategy, audio_native }) {
    if (audio_native || elicitation_strategy !== "agent_directed") return undefined;
    const detail = `The default strategy, agent_directed, is for voice only. Add "--elicitation-strategy scaffolded" to run in text, or "--audio-native".`;
    return { option: "elicitation_strategy", detail };
  },
  draw,
  simulator: { model: "gpt-5.5", args: { temperature: 0, reasoning_effort: "low" } },
  callSeconds: 240,
  stage,
  userGuidelines,
  voiceInstruction,
  callerReminder,
  spellingDetector,
  versions,
  regionalParts: { [STIMULI_PART]: Stimuli },
};

export const intake: Domain<DeskDb, CalleeDb> = defineDomain({
  name: "intake",
  about: "Taking down a name, date or code exactly. Its bundled tasks are model-written; not an official benchmark.",
  official: { folder: "intake", sources: SOURCES.map((file) => `domains/intake/${file}.py`), map },
  bundled: {
    [POLICIES.directed]: `${desk}\n${directed}`,
    [POLICIES.voice]: `${desk}\n${scaffolded}`,
    [POLICIES.text]: `${desk}\n${typed}`,
    [GUIDELINES.voice]: `${callee}\n${spoken}`,
    [GUIDELINES.text]: callee,
    "db.toml": "intake_records = []\ncallback_orders = []\n",
    "user_db.toml": "[entities]\n",
  },
  files: [...Object.values(POLICIES), ...Object.values(GUIDELINES), ...Family.options.map(bankFile)],
  database: { file: "db.toml", schema: DeskDb },
  userDatabase: { file: "user_db.toml", schema: CalleeDb },
  arguments: "as-sent",
  solo: false,
  elicitation,
  policy,
  languageGuidance: {
    ours: "If a value could be written in more than one script or set of numerals, and its field does not say which, ask.",
    constant: "INTAKE_AGENT_GUIDANCE",
  },
  tools: scaffoldedTools,
  toolsFor: (setting) => (isDirected(setting) ? directedTools : scaffoldedTools),
  userTools: scaffoldedCalleeTools,
  userToolsFor: (setting) => (isDirected(setting) ? directedCalleeTools : scaffoldedCalleeTools),
  functions: deskSetUp,
  userFunctions: calleeSetUp,
  facets: (task) => cellOf(task) ?? {},
});
