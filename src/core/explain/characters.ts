import { distance } from "fastest-levenshtein";
import { z } from "zod";

/** A span in which two strings differ. One side is empty for an insertion or a deletion. */
export const CharacterEdit = z.object({
  position: z.int().describe("In the expected text, counted from 1."),
  expected: z.string(),
  actual: z.string(),
});
export type CharacterEdit = z.infer<typeof CharacterEdit>;

const MAX_COMPARED_LENGTH = 200;

/**
 * The minimal edits from `expected` to `actual`. Empty unless both are strings that differ in at most half their
 * length.
 */
export function characterEdits(expected: unknown, actual: unknown): CharacterEdit[] {
  if (typeof expected !== "string" || typeof actual !== "string") return [];
  const longer = Math.max(expected.length, actual.length);
  if (longer > MAX_COMPARED_LENGTH || distance(expected, actual) > longer / 2) return [];
  const [wanted, given] = [[...expected], [...actual]];
  const remainingDistance = (left: number, right: number) =>
    distance(wanted.slice(left).join(""), given.slice(right).join(""));
  const edits: CharacterEdit[] = [];
  let open: CharacterEdit | undefined;
  for (let [left, right] = [0, 0]; left < wanted.length || right < given.length; ) {
    if (wanted[left] === given[right]) {
      [left, right, open] = [left + 1, right + 1, undefined];
      continue;
    }
    if (!open) {
      open = { position: left + 1, expected: "", actual: "" };
      edits.push(open);
    }
    const [swapped, dropped, added] = [
      remainingDistance(left + 1, right + 1),
      remainingDistance(left + 1, right),
      remainingDistance(left, right + 1),
    ];
    const isAdded = left === wanted.length || (right < given.length && added < Math.min(swapped, dropped));
    const isDropped = !isAdded && (right === given.length || dropped < swapped);
    if (!isAdded) open.expected += wanted[left++];
    if (!isDropped) open.actual += given[right++];
  }
  return edits;
}

export function describeEdits(edits: readonly CharacterEdit[]): string {
  const described = edits.map(({ position, expected, actual }) => {
    const [wanted, given] = [JSON.stringify(expected), JSON.stringify(actual)];
    return `at ${position}, ${expected && actual ? `${given} for ${wanted}` : actual ? `${given} added` : `${wanted} left out`}`;
  });
  return described.join("; ");
}
