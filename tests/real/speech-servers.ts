import { join } from "node:path";
import { json } from "node:stream/consumers";
import { listen } from "../voice/stand-ins/line.ts";
import { condaPrograms, hubModel, pythonPrograms } from "./support/install.ts";
import { startServer } from "./support/server.ts";

const VOICE = "en/en_US/john/medium/en_US-john-medium.onnx";
const ANY_PORT = ["--host", "127.0.0.1", "--port", "0"];
const LISTENING = /unning on http:\/\/127\.0\.0\.1:(\d+)/;

/** Whisper base behind `transformers serve`, which has OpenAI's `/audio/transcriptions`. The model's name is its folder. */
export async function startWhisper() {
  const model = await hubModel("openai/whisper-base", ["*.json", "*.txt", "model.safetensors"]);
  const bin = await condaPrograms("transformers", [
    ...["python=3.12", "transformers=5.17.0", "pytorch-cpu", "accelerate", "librosa"],
    ...["fastapi", "uvicorn", "python-multipart", "openai", "rich", "requests"],
  ]);
  // One core is left for the calls, which keep real time.
  const env = { HF_HUB_OFFLINE: "1", OMP_NUM_THREADS: "1" };
  const server = await startServer(join(bin, "transformers"), ["serve", ...ANY_PORT], LISTENING, env);
  return {
    url: `${server.url}/v1`,
    model,
    stop: server.stop,
    async transcribe(wav: Blob): Promise<string> {
      const body = new FormData();
      body.set("model", model);
      body.set("file", wav, "speech.wav");
      const response = await fetch(`${server.url}/v1/audio/transcriptions`, { method: "POST", body });
      return ((await response.json()) as { text: string }).text;
    },
  };
}

/**
 * Piper's own server. It has no route of OpenAI's, so ours takes the `input` of `/audio/speech` to its `/synthesize`, and
 * hands back its status and bytes as they are.
 */
export async function startPiper() {
  const voices = await hubModel("rhasspy/piper-voices", [`${VOICE}*`]);
  const bin = await pythonPrograms("piper", ["piper-tts[http]==1.8.0"]);
  // With no sampling noise, a text always sounds the same.
  const voice = ["--model", join(voices, VOICE), "--noise-scale", "0", "--noise-w-scale", "0"];
  const piper = await startServer(join(bin, "python"), ["-m", "piper.http_server", ...ANY_PORT, ...voice], LISTENING);
  const { standIn: adapter } = await listen(async (request, response) => {
    try {
      const { input: text } = (await json(request)) as { input: string };
      const spoken = await fetch(`${piper.url}/synthesize`, { method: "POST", body: JSON.stringify({ text }) });
      response.writeHead(spoken.status).end(Buffer.from(await spoken.arrayBuffer()));
    } catch {
      response.destroy();
    }
  });
  return { url: `${adapter.url}/v1`, stop: () => Promise.all([adapter.close(), piper.stop()]) };
}
