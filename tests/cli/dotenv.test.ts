// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the variables of a .env file
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { loadDotenv } from "../../src/cli/dotenv.ts";
import { createSandbox } from "../support/cli.ts";

const sandbox = createSandbox();
afterAll(sandbox.close);

function load(contents: string | Uint8Array) {
  const path = join(sandbox.folder, ".env");
  writeFileSync(path, contents);
  const env = {};
  return { warnings: loadDotenv(path, env).map((warning) => warning.replace(path, ".env")), env };
}

const PLAIN = '# Keys\nKEY=sk-1\nFOLDER="café data"\n';

test.each([
  ["plain", PLAIN],
  ["Windows line ends and a byte-order mark", `\ufeff${PLAIN.replaceAll("\n", "\r\n")}`],
  ["UTF-16", Buffer.from(`\ufeff${PLAIN}`, "utf16le")],
  ["a shell's style", "export KEY = sk-1 # mine\n\nexport FOLDER='café data'"],
])("%s reads the same", (_, contents) => {
  expect(load(contents)).toEqual({ warnings: [], env: { KEY: "sk-1", FOLDER: "café data" } });
});

test("a value may span lines or use another", () => {
  expect(load(`HOST=http://h\nBASE=\${HOST}/v1\nNOTE="one\ntwo"\n`)).toEqual({
    warnings: [],
    env: { HOST: "http://h", BASE: "http://h/v1", NOTE: "one\ntwo" },
  });
});

test("defaults and chains are expanded in any order, and any other $ stays", () => {
  const lines = [
    "C=${X:-http://h}",
    "B=${C}/v1",
    "A=${B}/${P}",
    "P=pa$$w$rd$&",
    "Q=$(echo no)${X}",
    "S=${T}s",
    "T=${S}t",
  ];
  expect(load(lines.join("\n")).env).toMatchObject({ A: "http://h/v1/pa$$w$rd$&", P: "pa$$w$rd$&", Q: "$(echo no)" });
});

test("what cannot be read is pointed out without its value", () => {
  expect(load("A=1\nKEY: sk-1\nB=“sk-2”\n").warnings).toEqual([
    ".env, line 2, is skipped. Write NAME=value.",
    `.env: the quotes around B must be a pair of plain " or '.`,
  ]);
});

test("a value that is not UTF-8 is skipped by name, and the others are read", () => {
  expect(load(Buffer.from(`# café\n${PLAIN}`, "latin1"))).toEqual({
    warnings: [".env: FOLDER is skipped, as it is not UTF-8 text. Save the file as UTF-8."],
    env: { KEY: "sk-1" },
  });
});
