const ALPHABET = "0123456789abcdefghjkmnpqrstvwxyz";

/** An id such as `run_1k3f9…`. The time comes first, so ids sort by creation. */
export function newId(prefix: string): string {
  const time = [...Date.now().toString(32).padStart(9, "0")].map((digit) => Number.parseInt(digit, 32));
  const random = crypto.getRandomValues(new Uint8Array(11));
  return `${prefix}_${[...time, ...random].map((value) => ALPHABET[value % 32]).join("")}`;
}
