import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { distance } from "fastest-levenshtein";
import { afterAll, beforeAll, expect, test } from "vitest";
import tasks from "../../domains/hotel/tasks.json" with { type: "json" };
import { fromBytes, TELEPHONE_RATE, toBytes } from "../../src/voice/audio/pcm.ts";
import { wavHeader } from "../../src/voice/audio/wav.ts";
import { callerVoice } from "../../src/voice/speech/caller-voice.ts";
import { openAiTranscript } from "../../src/voice/speech/engines.ts";
import { createSandbox } from "../support/cli.ts";
import { type Chat, chatStandIn } from "../voice/stand-ins/chat.ts";
import { startPiper, startWhisper } from "./speech-servers.ts";

const TASK = "book-with-parking";
const booking = tasks.find(({ id }) => id === TASK).evaluation_criteria.actions.at(-1);

/** What the caller says, and the agent's answer. Nothing has a second spelling, as a number or a name would. */
const TURNS = [
  ["Hello, I would like to book a room at your hotel in Denver next month.", "Which room would you like?"],
  ["The deluxe room please, on the flexible rate because my plans may change.", "Do you need anything else?"],
  ["We are driving there, so we will need parking for the whole stay.", "How will you pay?"],
  ["Please charge the card that you have on file and tell me the total price.", "It is booked, for 766 dollars."],
];
const CALLER = TURNS.map(([line]) => line).join(" ");

const wordsOf = (text: string): string[] => text.toLowerCase().match(/[\p{L}\p{N}']+/gu) ?? [];

/** Words substituted, inserted and deleted, for each word that was said. */
function wordErrorRate(said: string, heard: string): number {
  const vocabulary = [...new Set(wordsOf(`${said} ${heard}`))];
  const coded = (text: string) => String.fromCharCode(...wordsOf(text).map((word) => vocabulary.indexOf(word)));
  return distance(coded(said), coded(heard)) / wordsOf(said).length;
}

/** Both text models are scripts. The agent's gets only Whisper's transcripts, and books only if they name what to book. */
async function scriptedModels() {
  const call = { lines: 0, heard: "" };
  const caller = ({ messages }: Chat) => {
    const turns = messages.filter(({ role }) => role !== "system");
    const asked = turns.findLastIndex(({ content }) => content?.includes(TURNS[call.lines - 1]?.[0].slice(0, 12)));
    const isAnswered = turns.slice(asked + 1).some(({ role }) => role === "user");
    // However slow the machine is, the caller waits in silence for an answer.
    if (call.lines > 0 && !isAnswered) return "...";
    return TURNS[call.lines++]?.[0] ?? "###STOP###";
  };
  const agent = ({ messages }: Chat) => {
    call.heard = messages.flatMap(({ role, content }) => (role === "user" ? content : [])).join(" ");
    const isBooked = messages.some(({ role }) => role === "tool");
    const books = call.lines === TURNS.length && !isBooked && /deluxe.*flexible.*parking/i.test(call.heard);
    return books ? { name: booking.name, args: booking.arguments } : (TURNS[call.lines - 1]?.[1] ?? "Hello?");
  };
  return { call, ...(await chatStandIn((chat) => (chat.model === "caller" ? caller(chat) : agent(chat)))) };
}

let whisper: Awaited<ReturnType<typeof startWhisper>>;
let piper: Awaited<ReturnType<typeof startPiper>>;

beforeAll(async () => {
  whisper = await startWhisper();
  piper = await startPiper();
});
afterAll(() => Promise.all([whisper?.stop(), piper?.stop()]));

async function placeCall(complexity: string) {
  const [sandbox, models] = [createSandbox(), await scriptedModels()];
  const args = JSON.stringify({ api_base: `${models.url}/v1`, api_key: "none" });
  try {
    const { code, stderr } = await sandbox.run([
      ...["run", "-d", "hotel", "--task-ids", TASK, "--audio-native", "--cascaded-config", "openai"],
      ...["--transcription-url", whisper.url, "--transcription-model", whisper.model],
      ...["--audio-native-url", piper.url, "--speech-url", piper.url, "--speech-complexity", complexity],
      ...[
        "--agent-llm",
        "openai/agent",
        "--agent-llm-args",
        args,
        "--user-llm",
        "openai/caller",
        "--user-llm-args",
        args,
      ],
      ...["--judge-llm", "none", "--hallucination-retries", "0", "--verbose-logs", "--save-to", "call"],
    ]);
    expect(code, stderr).toBe(0);
    const files = readdirSync(sandbox.folder, { recursive: true, encoding: "utf8" });
    const read = (pattern: RegExp) =>
      readFileSync(
        join(
          sandbox.folder,
          files.find((file) => pattern.test(file)),
        ),
      );
    const record = JSON.parse(read(/call\/simulations\/.*\.json$/).toString());
    return { record, recording: read(/both\.wav$/), heard: models.call.heard };
  } finally {
    await Promise.all([sandbox.close(), models.close()]);
  }
}

/** The right channel of a recording, in the ticks in which the agent speaks: Whisper hears only 30 s. */
function agentSpeech(recording: Buffer, ticks: { agent_chunk: { contains_speech: boolean } }[]): Blob {
  const samples = fromBytes(recording.subarray(44))
    .filter((_, at) => at % 2 === 1)
    .filter((_, at) => ticks[Math.floor(at / (0.2 * TELEPHONE_RATE))]?.agent_chunk.contains_speech);
  return new Blob([wavHeader(TELEPHONE_RATE, 1, samples.byteLength), toBytes(samples)]);
}

test.concurrent("on a clean telephone line both sides are understood, and the call passes", async ({ annotate }) => {
  const { record, recording, heard } = await placeCall("control");
  await annotate(`Word error rate ${wordErrorRate(CALLER, heard).toFixed(3)}: ${heard}`);
  expect(wordErrorRate(CALLER, heard), heard).toBeLessThan(0.15);
  expect(record).toMatchObject({ termination_reason: "user_stop", reward_info: { reward: 1 }, info: { redials: 0 } });
  const answers = await whisper.transcribe(agentSpeech(recording, record.ticks));
  expect(wordErrorRate(TURNS.map(([, answer]) => answer).join(" "), answers), answers).toBeLessThan(0.3);
});

test.concurrent("through noise, muffling and lost frames most of the caller's words arrive", async ({ annotate }) => {
  const { record, heard } = await placeCall("control_audio");
  await annotate(`Word error rate ${wordErrorRate(CALLER, heard).toFixed(3)}: ${heard}`);
  expect(wordErrorRate(CALLER, heard), heard).toBeLessThan(0.5);
  expect(record).toMatchObject({ termination_reason: "user_stop", info: { redials: 0 } });
});

const lineTo = (url: string) => ({ access: { url, key: undefined }, signal: new AbortController().signal });

test("with no telephone line between them, Whisper understands Piper", async ({ annotate }) => {
  const heard: string[] = [];
  for (const [input] of TURNS) {
    const spoken = await fetch(`${piper.url}/audio/speech`, { method: "POST", body: JSON.stringify({ input }) });
    heard.push(await whisper.transcribe(await spoken.blob()));
  }
  const rate = wordErrorRate(CALLER, heard.join(" "));
  await annotate(`Word error rate ${rate.toFixed(3)}:${heard.join("")}`);
  expect(rate).toBeLessThan(0.15);
});

test("the word that Whisper invents for a siren is not heard", async () => {
  const siren = Int16Array.from(
    { length: 2 * TELEPHONE_RATE },
    (_, at) => 6000 * Math.sin(2 * Math.PI * ((900 * at) / TELEPHONE_RATE + 100 * Math.sin(at / 2000))),
  );
  const wav = new Blob([wavHeader(TELEPHONE_RATE, 1, siren.byteLength), toBytes(siren)]);
  expect(await whisper.transcribe(wav)).toBe(" you");
  expect(await openAiTranscript(lineTo(whisper.url), whisper.model, siren)).toBe("");
});

test("a caller may say a text that Piper fails at", async () => {
  const refusal = await fetch(`${piper.url}/audio/speech`, { method: "POST", body: JSON.stringify({ input: "..." }) });
  expect(refusal.status).toBe(500);
  const speak = callerVoice({ provider: "openai", model: null, url: piper.url }, "matt_delaney", {
    ...lineTo(piper.url),
    variables: {},
  });
  expect((await speak("...")).length).toBeGreaterThan(0);
});
