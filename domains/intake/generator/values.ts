import type { PythonRandom } from "../../../src/core/random.ts";
import type { Entry, Family, Tier } from "../banks.ts";
import { unaccented } from "../folds/unicode.ts";
import { TODAY } from "../state.ts";
import type { FieldName } from "./fields.ts";
import * as words from "./words.ts";

/** A bank's entry, with the field that it fills. */
export type Drawn = Omit<Entry, "difficulty"> & { field: FieldName };

const SYMBOLS: Record<string, string> = {
  "#": "0123456789",
  "@": "ABCDEFGHJKLMNPRSTUVWXYZ",
  // Characters that sound alike on the telephone.
  "~": "BDPTVZCEGMNFS38",
};

/** A shape with a random character in place of each of `SYMBOLS`. */
function filled(random: PythonRandom, ...shapes: string[]): string {
  return random.choice(shapes).replace(/[#@~]/g, (symbol) => random.choice(SYMBOLS[symbol] ?? symbol));
}

export function dayFromToday(days: number): string {
  return new Date(Date.parse(TODAY) + days * 86_400_000).toISOString().slice(0, 10);
}

function relativeDay(days: number): string {
  const [weeks, rest] = [Math.floor(days / 7), days % 7];
  const near = ["today", "tomorrow", "the day after tomorrow"][rest];
  if (!near) return `${days} days from now`;
  return weeks === 0 ? near : `${weeks === 1 ? "a week" : `${weeks} weeks`} from ${near}`;
}

/** A word as someone who has only seen it written might say it: with its last vowel wrong. */
function misread(token: string): Entry["pronunciations"] {
  const mispronounced = unaccented(token).replace(/[aeiouy]+(?=[^aeiouy]*$)/, (vowel) =>
    /[ou]/.test(vowel) ? "ee" : "oo",
  );
  return [{ token, respelling: token, mispronounced, operator: "vowel_swap" }];
}

/** Makes one value of each family. Phone numbers are from ranges kept for fiction, and mail domains are reserved. */
export const MAKERS: Record<Family, (random: PythonRandom, tier: Tier) => Drawn> = {
  person_names(random, tier) {
    const [given, surname] = [random.choice(words.GIVEN[tier]), random.choice(words.SURNAMES[tier])];
    return {
      field: "second_guest_full_name",
      value: `${given} ${surname}`,
      pronunciations: tier === "hard" ? misread(given) : [],
    };
  },
  codes(random, tier) {
    const [field, easy, hard] = random.choice<[FieldName, string, string]>([
      ["license_plate", "@@@-####", "~~#~0~#"],
      ["member_id", "MEM-######", "~~~-#0##~#-##"],
      ["loyalty_number", "LY########", "~#~~-00##-~~#"],
      ["vin", "0@@@@###@########", "0~~#~~#~#~~0##~##"],
    ]);
    return { field, value: filled(random, { easy, hard }[tier]) };
  },
  phones(random, tier) {
    const local = `(${random.choice(words.AREA_CODES)}) 555-01##`;
    const shapes =
      tier === "easy"
        ? [local]
        : [`${local} ext. ###`, `+1 ${local}`, "+44 20 7946 0###", "+44 7700 900###", "+61 2 5550 ####"];
    return { field: "contact_phone", value: filled(random, ...shapes) };
  },
  dates(random, tier) {
    const days = 1 + random.below(tier === "hard" ? 60 : 180);
    if (tier === "hard") return { field: "drop_off_date", value: dayFromToday(days), spoken: relativeDay(days) };
    if (random.random() < 0.5) return { field: "drop_off_date", value: dayFromToday(60 + days) };
    return { field: "date_of_birth", value: dayFromToday(-7000 - random.below(22_000)) };
  },
  times(random, tier) {
    const minutes = tier === "easy" ? 7 * 60 + 15 * random.below(52) : 5 * random.below(288) + 1 + random.below(4);
    const hour = Math.floor(minutes / 60);
    const value = `${hour % 12 || 12}:${String(minutes % 60).padStart(2, "0")} ${hour < 12 ? "AM" : "PM"}`;
    return { field: "appointment_time", value };
  },
  addresses(random, tier) {
    const street = `${1 + random.below(tier === "easy" ? 900 : 19_000)} ${random.choice(words.STREETS[tier])} ${random.choice(words.STREET_KINDS)}`;
    const rest =
      tier === "easy"
        ? ""
        : `, ${filled(random, "Unit 1#~", "Apartment 3#~", "Suite 2##")}, ${random.choice(words.TOWNS)}`;
    return { field: "home_address", value: street + rest };
  },
  properties(random, tier) {
    const field = "destination_property";
    if (tier === "easy")
      return {
        field,
        value: [words.SCENERY, words.LANDMARKS, words.LODGINGS].map((part) => random.choice(part)).join(" "),
      };
    const place = random.choice(words.FOREIGN_PLACES);
    const value = `${random.choice(words.FOREIGN_LODGINGS)} ${place}${filled(random, "", " & Spa", " 1#", "-sur-Lac")}`;
    return { field, value, pronunciations: misread(place) };
  },
  emails(random, tier) {
    const patterns = {
      easy: ["{first}.{last}", "{first}{last}", "{last}.{first}", "{first}.{last}#", "{first}##"],
      hard: ["{l}-{first}_##", "{last}_{f}.0#", "{f}.{l}_#-#", "{first}__{l}#", "{f}#{last}-x"],
    };
    return {
      field: "contact_email",
      pattern: filled(random, ...patterns[tier]),
      domain: random.choice(words.MAIL_DOMAINS[tier]),
    };
  },
  medications(random, tier) {
    const name = words.DRUG_SYLLABLES[tier].map((part) => random.choice(part)).join("");
    const dose = random.choice(tier === "easy" ? [5, 10, 30, 50, 80, 100, 250] : [0.25, 0.5, 2.5, 12.5, 15, 37.5, 150]);
    const form = random.choice(words.DRUG_FORMS.slice(0, tier === "easy" ? 2 : undefined));
    return { field: "current_medication", value: `${name} ${dose} mg ${form}`, pronunciations: misread(name) };
  },
  coined(random, tier) {
    const word = random.choice(words.COINED_HEADS[tier]) + random.choice(words.COINED_TAILS[tier]);
    const mark = tier === "easy" ? "" : filled(random, " ~#", "-~~", " & Daughters", " #~~");
    const field = random.choice<FieldName>(["employer_name", "company_name", "aftermarket_brand"]);
    return { field, value: `${word}${mark} ${random.choice(words.TRADES)}` };
  },
};
