import type { Files } from "./domain.ts";

/** Marks a pack of release 2.0 or later. It is one of the pack's files, so the pack's hash covers its rules. */
export const RELEASE_FILE = "release.json";

export interface DefaultModel {
  model: string;
  args: Record<string, unknown>;
}

/** All that differs between τ-bench's major releases and is not in their data or text. */
export interface Rules {
  generation: 1 | 2;
  /** How tools match the ids, names and addresses that a customer gives. */
  lookups: "exact" | "folded";
  /** After a task's initial data for one side, 1.x leaves both sides with that side's database. */
  initialData: "both sides" | "own side";
  /** The default test of whether the agent said what it had to. */
  communicate: "substring" | "semantic";
  /** Whether that test also runs for a task whose reward does not depend on it. */
  checksUngradedCommunication: boolean;
  /** The default judge of assertions in natural language. */
  judge: DefaultModel;
  /** The default judge of the semantic test. */
  communicateJudge: DefaultModel;
  calls: CallRules;
}

export interface CallRules {
  /** The default model that decides when a caller interrupts, and its arguments. */
  listener: string;
  listenerArgs: Record<string, unknown>;
  /** Whether a cascade's instruction follows the usual one or takes its place. */
  cascadeInstruction: "added" | "instead";
  /** The ElevenLabs voice with which a Deepgram cascade speaks every language. Null for Deepgram's English one. */
  cascadeVoice: { model: string; id: string } | null;
  gemini: { model: string; inputRate: number; startSensitivity: "START_SENSITIVITY_HIGH" | null };
  /** Whether Gemini and xAI are told the caller's language, and Deepgram its region. */
  languageHints: boolean;
  /** What decides the caller's verbosity, interruptions and tics where a language's persona does not say. */
  manner: "scene" | "persona";
  /** When a task with no scene of its own gets a new one. */
  drawsScenes: "by_task" | "by_trial";
  /** For a language that has no `backchannel_level`. Null for the one question that 1.x asks in every call. */
  backchannelLevel: "medium" | null;
  /** Whether text that comes with no sound, such as the greeting, reaches the caller and the judge. */
  keepsSilentText: boolean;
  /** What a caller does when its model says nothing. */
  emptyReply: "asked_again" | "listens";
  factCheck: {
    /** How many characters of each of the caller's tool results the checker reads. Null for all. */
    resultLength: number | null;
    /** How many times the checker is asked to correct an invalid answer. With 0, any answer is parsed leniently. */
    corrections: number;
    /** Whether the last attempt at a voice call is checked too, although it cannot be redialled. */
    checksLastCall: boolean;
  };
}

/** The tick length of a voice call and the caller's turn-taking thresholds, in seconds. */
export const DEFAULT_TIMING = {
  tick_duration: 0.2,
  max_steps_seconds: 1200,
  wait_to_respond_other: 1,
  wait_to_respond_self: 5,
  yield_when_interrupted: 1,
  yield_when_interrupting: 5,
  interruption_check_interval: 2,
  integration_duration: 0.5,
  silence_annotation_threshold: 4,
};

const LOW_EFFORT = { reasoning_effort: "low" };

const RELEASE_1: Rules = {
  generation: 1,
  lookups: "exact",
  initialData: "both sides",
  communicate: "substring",
  checksUngradedCommunication: true,
  judge: { model: "gpt-4.1-2025-04-14", args: { temperature: 0 } },
  communicateJudge: { model: "gpt-5.5", args: LOW_EFFORT },
  calls: {
    listener: "gpt-4.1",
    listenerArgs: {},
    cascadeInstruction: "instead",
    cascadeVoice: null,
    gemini: { model: "gemini-3.1-flash-live-preview", inputRate: 16_000, startSensitivity: null },
    languageHints: false,
    manner: "scene",
    drawsScenes: "by_task",
    backchannelLevel: null,
    keepsSilentText: false,
    emptyReply: "asked_again",
    factCheck: { resultLength: 100, corrections: 0, checksLastCall: false },
  },
};

const RELEASE_2: Rules = {
  ...RELEASE_1,
  generation: 2,
  lookups: "folded",
  initialData: "own side",
  communicate: "semantic",
  checksUngradedCommunication: false,
  calls: {
    listener: "gpt-5.4-mini-2026-03-17",
    listenerArgs: LOW_EFFORT,
    cascadeInstruction: "added",
    cascadeVoice: { model: "eleven_flash_v2_5", id: "9BWtsMINqrJLrRacOk9x" },
    gemini: { model: "gemini-3.8-live-extended-thinking", inputRate: 8000, startSensitivity: "START_SENSITIVITY_HIGH" },
    languageHints: true,
    manner: "persona",
    drawsScenes: "by_trial",
    backchannelLevel: "medium",
    keepsSilentText: true,
    emptyReply: "listens",
    factCheck: { resultLength: null, corrections: 3, checksLastCall: true },
  },
  judge: { model: "gpt-5.4-mini-2026-03-17", args: LOW_EFFORT },
};

/** The rules of a pack with these files. Bundled and pushed data follows those of 1.x. */
export function rulesOf(files: Files = {}): Rules {
  return RELEASE_FILE in files ? RELEASE_2 : RELEASE_1;
}
