import { describe, expect, test } from "vitest";
import { FOLDS, type FoldKind, fold, scoredFold } from "../../domains/intake/folds/index.ts";
import { PythonRandom } from "../../src/core/random.ts";

test.each<[FoldKind, string, string]>([
  ["name", "Krzywy & Vosk 3PL", "krzywy and vosk 3 pl"],
  ["name", "Fj0rdline Q7 Exports", "fj 0 rdline q 7 exports"],
  ["name", " Dr. Weiß-O’Neıl (Łódź/Ærø) ", "dr weiss oneil lodz aero"],
  ["name", "0.5 mg. No.7", "0.5 mg no.7"],
  ["name", "ΟΔΟΣ οδός", "οδοσ οδοσ"],
  ["name", "किरण्", "किरण"],
  ["name", "Unit४", "unit ४"],
  ["name_digits", "Unit४", "unit 4"],
  ["name_list", "Zoë, ; Ana\nBo", "zoe; ana; bo"],
  ["medication", "Tramadol fifty milligrams tablet", "tramadol 50 mg tablet"],
  ["medication", "Prilocaine 2% cream", "prilocaine 2 percent cream"],
  ["medication", "Xol One Hundred Fifty MG, oral", "xol 150 mg oral"],
  ["medication", "Xol2,5mg", "xol 2.5 mg"],
  ["medication", "Xolone mg, three mg, 5 mgs", "xolone mg three mg 5 mgs"],
  ["code", "MBR-531954-80", "MBR53195480"],
  ["code", "rec １００１", "REC1001"],
  ["code", " -- ", "--"],
  ["phone", "(605) 555-0117 ext. 7", "6055550117"],
  ["phone", "+44 20 7946 0103", "2079460103"],
  ["phone", "0044 20 7946 0103", "2079460103"],
  ["phone", "+61 2 5550 3244", "61255503244"],
  ["phone", "1-605-555-0117", "6055550117"],
  ["phone", "16055550117", "16055550117"],
  ["phone", "010-5555-0117-12", "01055550117"],
  ["phone", " none ", "none"],
  ["email", " A_B.Straße@Example.COM ", "a_b.strasse@example.com"],
  ["date", " २०२५-06-12 ", "2025-06-12"],
  ["time", "14:30", "14:30"],
  ["time", " 2:30 PM", "2:30 PM"],
  ["medication", "Xol ५\u0085एमजी，5 mgı", "xol 5 mg 5 mgi"],
  ["phone", "555 0117 ramal: 12", "5550117"],
  ["phone", "555 0117 Extensión 3", "5550117"],
  ["phone", "555 0117 x3", "5550117"],
  ["amount", "$0४.00", "४"],
  ["native_name_digits", "Peña ४", "peña 4"],
  ["native_name_list", "Zoë, ; Peña-Ríos", "zoë; peña-ríos"],
  ["native_medication", "Xol，2,5 miligramos, dos mg", "xol 2.5 mg dos mg"],
  ["korean_name_digits", "김 민수 ２", "김민수 2"],
  ["korean_address", "세종대로 (04524) 12", "세종대로 (04524) 12"],
  ["korean_phone", "+82 10 5555 0117", "1055550117"],
  ["chinese_phone", "010-5555-0117", "1055550117"],
  ["chinese_phone", "021 5555 0117", "2155550117"],
  ["amount", "$1,250.00", "1250"],
  ["amount", "0125.50 dollars", "125.5"],
  ["native_name", " JOSE\u0301  Peña-Ríos ", "josé peña-ríos"],
  ["native_address", "北京市，朝阳区、１２号", "北京市 朝阳区 12号"],
  ["korean_name", "김 민 수 B", "김민수 b"],
  ["korean_address", "세종대로 12 (04524)", "세종대로 12 04524"],
  ["portuguese_address", "Rua Pará, 12, Santos - São Paulo, Brasil", "rua pará 12 santos sp brasil"],
  ["spanish_medication", "Xol ciento cincuenta miligramos", "xol 150 mg"],
  ["portuguese_medication", "Xol duas miligramas", "xol 2 mg"],
  ["hindi_medication", "दवा एक सौ पचास मिलीग्राम", "दवा 150 mg"],
  ["chinese_medication", "药两百五十毫克片", "药 250 mg 片"],
  ["korean_medication", "약 오십 밀리그램", "약 50 mg"],
  ["korean_phone", "010-5555-0117", "1055550117"],
  ["chinese_phone", "+86 21 5555 0117", "2155550117"],
])("%s folds %j to %j", (kind, text, folded) => {
  expect(fold(kind, text)).toBe(folded);
  expect(fold(kind, folded)).toBe(folded);
});

test.each(
  Object.entries({
    SP: "São Paulo",
    PR: "Paraná",
    MG: "Minas Gerais",
    RJ: "Rio de Janeiro",
    RS: "Rio Grande do Sul",
    PE: "Pernambuco",
    PA: "Pará",
    SC: "Santa Catarina",
  }),
)("in a Portuguese address %s is %s, but only in the state's place", (code, state) => {
  const folded = (text: string) => fold("portuguese_address", text);
  expect(folded(`Rua Um, 1, Vila - ${state}, 01000`)).toBe(folded(`Rua Um, 1, Vila, ${code}, 01000`));
  expect(folded(`Rua ${state}, 1`)).not.toBe(folded(`Rua ${code}, 1`));
});

test.each([
  ["34", [9]],
  ["44", [9, 10]],
  ["55", [10, 11]],
  ["82", [9, 10]],
  ["86", [11]],
  ["91", [10]],
  ["1", [10]],
  ["61", []],
  ["33", []],
])("the country code %s is dropped before numbers of the lengths %j", (code, lengths) => {
  const isDropped = (length: number) => fold("phone", `+${code} ${"7".repeat(length)}`) === "7".repeat(length);
  expect([8, 9, 10, 11, 12].filter(isDropped)).toEqual(lengths);
});

test("twelve strengths are read from English words", () => {
  const words = "one,two,four,five,ten,thirty,fifty,eighty,one hundred,one hundred fifty,two hundred fifty,six hundred";
  expect(words.split(",").map((word) => Number.parseInt(fold("medication", `${word} mg`), 10))).toEqual([
    1, 2, 4, 5, 10, 30, 50, 80, 100, 150, 250, 600,
  ]);
});

describe("folding twice changes nothing more", () => {
  const ALPHABET = [..."aZ09éßẞıİØÆς४１김민.,;-/()&%'’$ \t\u00a0"];
  const anyText = (random: PythonRandom, most = 12, pieces = ALPHABET): string =>
    Array.from({ length: random.below(most) }, () => random.choice(pieces)).join("");
  const kinds = Object.keys(FOLDS) as FoldKind[];
  const expectSettled = (kind: FoldKind, text: string) => expect(fold(kind, fold(kind, text))).toBe(fold(kind, text));

  test.each(kinds)("as %s, for a jumble of awkward characters", (kind) => {
    const random = new PythonRandom(1);
    for (let round = 0; round < 300; round++) {
      const text = anyText(random);
      if (!(/phone/.test(kind) && fold(kind, text).startsWith("00"))) expectSettled(kind, text);
    }
  });

  test.each(kinds.filter((kind) => /medication/.test(kind)))("as %s, where a unit follows its strength", (kind) => {
    const random = new PythonRandom(2);
    const strengths = "5|0.25|2,5|४०|three|fifty|One Hundred Fifty|ciento cincuenta|duas|एक सौ|两百五十|오십".split(
      "|",
    );
    const units = "mg|MG|milligrams|miligramo|मिलीग्राम|밀리그램|毫克".split("|");
    for (let round = 0; round < 300; round++) {
      const dose = random.choice(strengths) + random.choice(["", " ", "\u00a0 "]) + random.choice(units);
      expectSettled(kind, `${anyText(random)} ${dose} ${anyText(random)}`);
    }
  });

  test.each(kinds.filter((kind) => /phone/.test(kind)))("as %s, unless what is left begins like a prefix", (kind) => {
    const random = new PythonRandom(3);
    const prefixes = ["", "0", "00", "+", "+1 ", "1-", "+34 ", "0044 ", "+55", "+82 10", "+86 21", "010-", "91"];
    const numbers = Array.from(
      { length: 500 },
      () => random.choice(prefixes) + anyText(random, 16, [..."0123456789४ -"]) + random.choice(["", " ext. 7"]),
    );
    const plain = numbers.filter((text) => !/^(00|34|44|55|82|86|91)/.test(fold(kind, text)));
    expect(plain.length).toBeGreaterThan(numbers.length / 2);
    for (const text of plain) expectSettled(kind, text);
  });

  // The reference's folds do the same, and like it we fold a value only once.
  test.each<[FoldKind, string, string, string]>([
    ["medication", "Xol 5-milligram", "xol 5 milligram", "xol 5 mg"],
    ["medication", "Xol five, mg", "xol five mg", "xol 5 mg"],
    ["phone", "+55 44 95555-0117", "44955550117", "955550117"],
    ["phone", "000012", "0012", "12"],
  ])("except that %s folds %j to %j, and that to %j", (kind, text, once, twice) => {
    expect([fold(kind, text), fold(kind, once)]).toEqual([once, twice]);
  });
});

test.each<[string, FoldKind, string, FoldKind]>([
  ["home_address", "name", "intake_addresses_easy_01", "name_digits"],
  ["current_medication", "name", "intake_medications_easy_01", "medication"],
  ["current_medication", "native_name", "intake_medications_easy_01_hi", "hindi_medication"],
  ["second_guest_full_name", "name", "intake_person_names_easy_01", "name_digits"],
  ["second_guest_full_name", "native_name", "intake_person_names_easy_01_es", "native_name_digits"],
  ["second_guest_full_name", "native_name", "intake_person_names_easy_01_ko", "korean_name_digits"],
  ["destination_property", "native_name", "intake_properties_easy_01_ko", "korean_name"],
  ["home_address", "native_name", "intake_addresses_easy_01_pt", "portuguese_address"],
  ["home_address", "native_name_digits", "intake_addresses_easy_01_ko", "korean_address"],
  ["contact_phone", "phone", "intake_phones_easy_01_zh", "chinese_phone"],
  ["company_name", "name", "intake_coined_easy_01", "name"],
  ["contact_phone", "phone", "intake_phones_easy_01_ko", "korean_phone"],
  ["contact_phone", "phone", "intake_phones_easy_01_es", "phone"],
])("%s, stored as %s in %s, is scored as %s", (field, stored, id, scored) => {
  expect(scoredFold(field, stored, id)).toBe(scored);
});
