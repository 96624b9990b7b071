import { mkdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { cached, condaPrograms, hubModel, pythonPrograms, run } from "./install.ts";
import { startServer } from "./server.ts";

const MODEL = "sentence-transformers/all-MiniLM-L6-v2";
const CONVERTER = fileURLToPath(new URL("bert_to_gguf.py", import.meta.url));

/** A Python that has NumPy, and can write GGUF files. */
export async function python(): Promise<string> {
  return join(await pythonPrograms("gguf", ["gguf==0.19.0", "safetensors"]), "python");
}

async function modelFile(): Promise<string> {
  const folder = await cached("minilm-gguf", [MODEL, await readFile(CONVERTER, "utf8")], async (target) => {
    const checkpoint = await hubModel(MODEL, ["config.json", "vocab.txt", "model.safetensors"]);
    await mkdir(target);
    await run(await python(), [CONVERTER, checkpoint, join(target, "model.gguf")]);
  });
  return join(folder, "model.gguf");
}

/** llama.cpp's server with a small embedding model, which reads at most 512 tokens of a text. */
export async function startEmbedder(): ReturnType<typeof startServer> {
  const bin = await condaPrograms("llama", ["llama.cpp=9222=cpu*"]);
  // With one slot, a text's vector does not depend on which others share its request.
  const flags = ["--embeddings", "--port", "0", "--threads", "1", "--parallel", "1"];
  const listening = /listening on http:\/\/127\.0\.0\.1:(\d+)\s/;
  return startServer(join(bin, "llama-server"), ["--model", await modelFile(), ...flags], listening);
}

/** The retrieval options that name the model at `url`. */
export function embedderOptions(url: string): { embedding_model: string; embedding_api_base: string } {
  return { embedding_model: "openai/all-MiniLM-L6-v2", embedding_api_base: `${url}/v1` };
}
