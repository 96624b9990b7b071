import { PythonRandom } from "../../../src/core/random.ts";
import { fingerprint } from "../../../src/core/wording.ts";
import { bankFile, type Entry, Family, Tier, writtenValue } from "../banks.ts";
import { fold } from "../folds/index.ts";
import { FIELDS } from "./fields.ts";
import { type Row, taskOf } from "./task.ts";
import { type Drawn, dayFromToday, MAKERS } from "./values.ts";
import { ORGANISATIONS } from "./words.ts";

const BANK_SIZE = 40;
const TASKS_PER_CELL = 10;

/** Each part has its own random stream, so that a change to one family affects no other. */
const streamFor = (...keys: (string | number)[]) => new PythonRandom(BigInt(`0x${fingerprint(keys.join("|"))}`));

/** A family's values. No two of them fold alike. */
function drawBank(seed: number, family: Family): (Drawn & Entry)[] {
  const random = streamFor(seed, family);
  const byFolded = new Map<string, Drawn & Entry>();
  for (const [tiersBefore, difficulty] of Tier.options.entries()) {
    while (byFolded.size < BANK_SIZE * (tiersBefore + 1)) {
      const entry = { ...MAKERS[family](random, difficulty), difficulty };
      const folded = fold(FIELDS[entry.field].fold, writtenValue(entry, "given surname"));
      if (!byFolded.has(folded)) byFolded.set(folded, entry);
    }
  }
  return [...byFolded.values()];
}

function rowFor(random: PythonRandom, entry: Drawn & Entry): Omit<Row, "id" | "record_id"> {
  const easy = (family: Family): string => MAKERS[family](random, "easy").value ?? "";
  let callee = easy("person_names");
  while (callee === entry.value) callee = easy("person_names");
  return {
    callee,
    organisation: random.choice(ORGANISATIONS[FIELDS[entry.field].vertical]),
    submitted_on: dayFromToday(-1 - random.below(10)),
    context:
      entry.field === "contact_phone"
        ? { name: "drop_off_date", value: dayFromToday(1 + random.below(90)) }
        : { name: "contact_phone", value: easy("phones") },
    wanted: { name: entry.field, value: writtenValue(entry, callee), spoken: entry.spoken },
  };
}

/** Ten banks and the 200 tasks drawn from them, as the files of a domain's folder. */
export function draw(seed = 0): Record<string, unknown> {
  const files: Record<string, unknown> = {};
  const tasks: object[] = [];
  for (const family of Family.options) {
    const entries = drawBank(seed, family);
    files[bankFile(family)] = { entity: family, entries };
    for (const tier of Tier.options) {
      const chosen = entries.filter(({ difficulty }) => difficulty === tier).slice(0, TASKS_PER_CELL);
      for (const [at, entry] of chosen.entries()) {
        const id = `intake_${family}_${tier}_${String(at + 1).padStart(2, "0")}`;
        tasks.push(taskOf({ id, record_id: `REC-${1001 + tasks.length}`, ...rowFor(streamFor(seed, id), entry) }));
      }
    }
  }
  return { ...files, "tasks.json": { tasks } };
}
