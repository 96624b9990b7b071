import { distance } from "fastest-levenshtein";
import { z } from "zod";

/** A stretch where two texts differ. One side is empty if characters were added or left out. */
export const CharacterEdit = z.object({
  position: z.int().describe("In the expected text, counted from 1."),
  expected: z.string(),
  actual: z.string(),
});
export type CharacterEdit = z.infer<typeof CharacterEdit>;

const MAX_COMPARED_LENGTH = 200;

/** The fewest edits between a text and a near miss of it. None for texts that differ in more than half, or other values. */
export function characterEdits(expected: unknown, actual: unknown): CharacterEdit[] {
  if (typeof expected !== "string" || typeof actual !== "string") return [];
  const longer = Math.max(expected.length, actual.length);
  if (longer > MAX_COMPARED_LENGTH || distance(expected, actual) > longer / 2) return [];
  const [wanted, given] = [[...expected], [...actual]];
  const edits = (left: number, right: number) => distance(wanted.slice(left).join(""), given.slice(right).join(""));
  const slips: CharacterEdit[] = [];
  let open: CharacterEdit | undefined;
  for (let [left, right] = [0, 0]; left < wanted.length || right < given.length; ) {
    if (wanted[left] === given[right]) {
      [left, right, open] = [left + 1, right + 1, undefined];
      continue;
    }
    if (!open) {
      open = { position: left + 1, expected: "", actual: "" };
      slips.push(open);
    }
    const [swapped, dropped, added] = [edits(left + 1, right + 1), edits(left + 1, right), edits(left, right + 1)];
    const isAdded = left === wanted.length || (right < given.length && added < Math.min(swapped, dropped));
    const isDropped = !isAdded && (right === given.length || dropped < swapped);
    if (!isAdded) open.expected += wanted[left++];
    if (!isDropped) open.actual += given[right++];
  }
  return slips;
}

export function describeEdits(slips: readonly CharacterEdit[]): string {
  const described = slips.map(({ position, expected, actual }) => {
    const [wanted, given] = [JSON.stringify(expected), JSON.stringify(actual)];
    return `at ${position}, ${expected && actual ? `${given} for ${wanted}` : actual ? `${given} added` : `${wanted} left out`}`;
  });
  return described.join("; ");
}
