import { ModelError } from "../../models/errors.ts";

/** The most that Hugging Face's text-embeddings-inference takes by default. */
const TEXTS_PER_REQUEST = 32;
/** How much of a text that is too long is tried next. Only the server knows its tokens. */
const KEPT = 0.9;

type Request = (texts: readonly string[]) => Promise<Float32Array[]>;

function shortened(text: string): string {
  const characters = [...text];
  return characters.slice(0, Math.floor(characters.length * KEPT)).join("");
}

/**
 * A vector for each text, in requests that the server takes: a refused request is sent again in parts.
 * With `truncate`, a text that is too long by itself is cut until it fits.
 */
export async function embedInParts(
  texts: readonly string[],
  request: Request,
  truncate: boolean,
): Promise<Float32Array[]> {
  async function inPartsOf(size: number): Promise<Float32Array[]> {
    const vectors: Float32Array[] = [];
    for (let at = 0; at < texts.length; at += size)
      vectors.push(...(await embedInParts(texts.slice(at, at + size), request, truncate)));
    return vectors;
  }

  if (texts.length > TEXTS_PER_REQUEST) return inPartsOf(TEXTS_PER_REQUEST);
  try {
    return await request(texts);
  } catch (error) {
    const kind = error instanceof ModelError && error.kind;
    if (texts.length > 1 && kind === "rejected") return inPartsOf(Math.ceil(texts.length / 2));
    // Not in halves: llama.cpp embeds the texts before a long one, and would do so again for each half.
    if (texts.length > 1 && kind === "context") return inPartsOf(1);
    const shorter = truncate && kind === "context" && shortened(texts[0] ?? "");
    if (!shorter) throw error;
    return embedInParts([shorter], request, truncate);
  }
}
