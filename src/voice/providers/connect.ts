import type { Participant } from "../../core/participant.ts";
import type { AgentBrief, VoiceAgent } from "../agent.ts";
import type { SpeechConnection } from "../speech/request.ts";
import type { Access } from "../speech/service.ts";
import { CascadeSession } from "./cascade.ts";
import { openAi, xai } from "./dialects.ts";
import { gemini } from "./gemini.ts";
import { inRealTime, REAL_TIME, type Session } from "./session.ts";
import { type AgentSettings, cascadeOf } from "./settings.ts";
import type { SocketOptions } from "./socket.ts";

export interface ConnectOptions extends SocketOptions, SpeechConnection {
  /** A cascade's text model, which counts its own usage. */
  textModel?: Participant | undefined;
  /** The URL and key of a cascade's text to speech, if they differ from those of its speech to text. */
  voiceAccess?: Access | undefined;
  /** Whether audio is sent in real time. False only for a server that does not depend on the clock. */
  paced?: boolean | undefined;
}

async function sessionFor(settings: AgentSettings, brief: AgentBrief, options: ConnectOptions): Promise<Session> {
  const { provider } = settings;
  if (provider !== "cascaded" && provider !== "livekit")
    return { openai: openAi, gemini, xai }[provider](settings, brief, options);
  if (!options.textModel) throw new Error("A cascade needs a text model.");
  const usual = cascadeOf(settings.cascadedConfig, brief.rules);
  const cascade = {
    ...usual,
    listens: settings.transcriptionModel ?? usual.listens,
    listensCostPerSecond: settings.transcriptionCostPerSecond,
  };
  return new CascadeSession(cascade, brief, options.textModel, options, options.voiceAccess);
}

/** Connects to a voice agent. This, and each of the agent's ticks, may throw `CallDropped` or a `ModelError`. */
export async function connectAgent(
  settings: AgentSettings,
  brief: AgentBrief,
  options: ConnectOptions,
): Promise<VoiceAgent> {
  const session = await sessionFor(settings, brief, options);
  return inRealTime(session, options.signal, options.paced === false ? null : REAL_TIME);
}
