import { type Command, Option } from "commander";
import { integer, seconds } from "./parsers.ts";

const TURN_TAKING = {
  "wait-to-respond-other": "the agent's silence before the caller speaks (default: 1)",
  "wait-to-respond-self": "the caller's own silence before it speaks (default: 5)",
  "yield-when-interrupted": "the overlap that it talks through when the agent cut in (default: 1)",
  "yield-when-interrupting": "the overlap that it talks through when it cut in itself (default: 5)",
  "interruption-check-interval": "how often it thinks of cutting in (default: 2)",
  "integration-duration": "speech with gaps no longer than this is one segment (default: 0.5)",
  "silence-annotation-threshold": "a shared silence this long is noted in its history (default: 4)",
};

/** Adds the flags that make a run's conversations telephone calls. */
export function voiceOptions(command: Command): void {
  command
    .optionsGroup("Voice:")
    .option("--audio-native", "play each task as a full-duplex call; with a builtin/ agent it needs no key")
    .option("--audio-native-provider <name>", "openai (default), gemini, xai, or cascaded (also called livekit)")
    .option("--audio-native-model <model>", "the agent's model (default: the provider's)")
    .option("--audio-native-url <url>", "another address for the provider, such as your own Realtime endpoint")
    .option(
      "--openai-voice <name>",
      "how an agent of the provider openai sounds (default: alloy; marin in a benchmark)",
    )
    .option("--cascaded-config <name>", "a preset of the cascade: default, openai-thinking or openai")
    .option("--transcription-model <model>", "a cascade's speech-to-text model (default: the preset's)")
    .option("--transcription-url <url>", "another address for a cascade's speech to text alone")
    .option("--reasoning-effort <level>", "for a model that thinks, such as low or high")
    .option("--xml-prompt", "put the agent's instructions and policy in XML tags")
    .option("--no-xml-prompt", "leave them as plain text (default)")
    .option("--speech-complexity <level>", "regular (default), control, or control_ with audio, accents or behavior")
    .option("--speech-provider <name>", "the caller's voice: elevenlabs (default), openai, or builtin")
    .option("--speech-model <model>", "its model (default: the provider's)")
    .option("--speech-url <url>", "the base URL of an OpenAI-compatible speech service")
    .option("--listener-llm <model>", "decides when the caller cuts in or murmurs (default: the release's)")
    .option("--hallucination-retries <n>", "call again if the caller invents facts (default: 3)", integer(0))
    .option("--hallucination-llm <model>", "looks for such facts (default: claude-opus-4-5)")
    .option("--tick-duration <seconds>", "the step of a call's clock (default: 0.2)", seconds)
    .option("--max-steps-seconds <seconds>", "the longest call (default: 1200; 240 in intake)", seconds);
  for (const [flag, meaning] of Object.entries(TURN_TAKING)) command.option(`--${flag} <seconds>`, meaning, seconds);
  // The reference's scripts may spell out its rates, which are the only ones here.
  command.addOption(new Option("--pcm-sample-rate <hertz>").choices(["16000"]).hideHelp());
  command.addOption(new Option("--telephony-rate <hertz>").choices(["8000"]).hideHelp());
  for (const flag of ["audio-debug", "audio-taps"]) {
    command.addOption(new Option(`--${flag}`).hideHelp());
    command.on(`option:${flag}`, () =>
      command.error(`error: there is no --${flag}. --verbose-logs with --save-to writes each call's recording.`),
    );
  }
}
