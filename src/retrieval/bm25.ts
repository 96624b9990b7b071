import { type Document, type Hit, memoize, words } from "./documents.ts";

const K1 = 1.5;
const B = 0.75;
/** A word in most documents would have a negative IDF, and gets this share of the mean IDF instead. */
const FLOOR = 0.25;

interface Index {
  /** For each word, the position of the document of each occurrence, ascending. */
  occurrences: Map<string, number[]>;
  lengths: number[];
  meanLength: number;
  floor: number;
}

const tokens = (text: string): string[] => words(text.toLowerCase());

function inverseDocumentFrequency(positions: readonly number[], documents: number): number {
  const holders = new Set(positions).size;
  return Math.log(documents - holders + 0.5) - Math.log(holders + 0.5);
}

const indexOf = memoize((documents: readonly Document[]): Index => {
  const occurrences: Index["occurrences"] = new Map();
  const lengths = documents.map(({ content }, position) => {
    const found = tokens(content);
    for (const word of found) occurrences.get(word)?.push(position) ?? occurrences.set(word, [position]);
    return found.length;
  });
  const mean = (values: number[]) => values.reduce((sum, value) => sum + value, 0) / values.length;
  const rarities = [...occurrences.values()].map((positions) => inverseDocumentFrequency(positions, documents.length));
  return { occurrences, lengths, meanLength: mean(lengths), floor: FLOOR * mean(rarities) };
});

/** Okapi BM25 over the documents' content. Every document is a hit, even at zero, unless the query is blank. */
export function bm25(documents: readonly Document[], query: string): Hit[] {
  const asked = tokens(query);
  if (asked.length === 0) return [];
  const { occurrences, lengths, meanLength, floor } = indexOf(documents);
  const hits = documents.map((document) => ({ document, score: 0 }));
  for (const [word, { length: times }] of Map.groupBy(asked, (token) => token)) {
    const positions = occurrences.get(word) ?? [];
    const raw = inverseDocumentFrequency(positions, documents.length);
    const weight = times * (raw < 0 ? floor : raw);
    for (const [position, { length: count }] of Map.groupBy(positions, (at) => at)) {
      const damping = K1 * (1 - B + (B * (lengths[position] ?? 0)) / meanLength);
      (hits[position] as Hit).score += (weight * count * (K1 + 1)) / (count + damping);
    }
  }
  return hits;
}
