import type { Participant } from "../../core/participant.ts";
import type { ModelCaller } from "../../models/caller.ts";
import type { AgentBrief, VoiceAgent } from "../agent.ts";
import type { Limiter } from "../speech/request.ts";
import type { Access } from "../speech/service.ts";
import { CascadeSession } from "./cascade.ts";
import { openAi, xai } from "./dialects.ts";
import { gemini } from "./gemini.ts";
import { inRealTime, REAL_TIME, type Session } from "./session.ts";
import { type AgentSettings, cascadeOf } from "./settings.ts";
import type { SocketOptions } from "./socket.ts";

export interface ConnectOptions extends SocketOptions {
  /** A cascade's text model, which counts its own usage. */
  think?: Participant | undefined;
  /** How a cascade reaches its voice, if not as it reaches its transcription. */
  voiceAccess?: Access | undefined;
  limiter?: Limiter | undefined;
  caller?: ModelCaller | undefined;
  /** False only for a server that does not keep time itself. */
  paced?: boolean | undefined;
}

async function sessionFor(settings: AgentSettings, brief: AgentBrief, options: ConnectOptions): Promise<Session> {
  const { provider } = settings;
  if (provider !== "cascaded" && provider !== "livekit")
    return { openai: openAi, gemini, xai }[provider](settings, brief, options);
  if (!options.think) throw new Error("A cascade needs a text model.");
  const usual = cascadeOf(settings.cascadedConfig, brief.rules);
  const cascade = { ...usual, listens: settings.transcriptionModel ?? usual.listens };
  return new CascadeSession(cascade, brief, options.think, options, options.voiceAccess);
}

/** Puts an agent on the line. This, and each of its ticks, may throw `CallDropped` or a `ModelError`. */
export async function connectAgent(
  settings: AgentSettings,
  brief: AgentBrief,
  options: ConnectOptions,
): Promise<VoiceAgent> {
  const session = await sessionFor(settings, brief, options);
  return inRealTime(session, options.signal, options.paced === false ? null : REAL_TIME);
}
