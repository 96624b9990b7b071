import { Float, isFields, type Value } from "./value.ts";

/** Python's `repr` of a float: `100.0`, `1e+16`, `1e-05`, `inf`. */
export function floatText(value: number): string {
  if (!Number.isFinite(value)) return Number.isNaN(value) ? "nan" : value > 0 ? "inf" : "-inf";
  if (value === 0) return Object.is(value, -0) ? "-0.0" : "0.0";
  const size = Math.abs(value);
  if (size >= 1e16 || size < 1e-4) return value.toExponential().replace(/e([+-])(\d)$/, "e$10$2");
  return Number.isInteger(value) ? `${value}.0` : String(value);
}

function numberText(value: number | Float): string {
  if (value instanceof Float) return floatText(value.value);
  if (!Number.isInteger(value)) return floatText(value);
  return Number.isSafeInteger(value) ? String(value) : BigInt(value).toString();
}

/** Python's `f"{value:.Nf}"`: an exact tie goes to the even digit, where `toFixed` rounds it away from zero. */
export function fixed(value: number, digits: number): string {
  if (!Number.isFinite(value)) return floatText(value);
  const sign = value < 0 || Object.is(value, -0) ? "-" : "";
  const size = Math.abs(value);
  if (size >= 1e21) return `${sign}${BigInt(size)}${(0).toFixed(digits).slice(1)}`;
  const exact = size.toFixed(100);
  const cut = exact.indexOf(".") + 1 + digits;
  const truncated = exact.slice(0, digits ? cut : cut - 1);
  const tieAtEven = /^50*$/.test(exact.slice(cut)) && /[02468]$/.test(truncated);
  return sign + (tieAtEven ? truncated : size.toFixed(digits));
}

/** Python's `round(value, digits)`. */
export function round(value: number, digits: number): number {
  return Number.isFinite(value) ? Number(fixed(value, digits)) : value;
}

const ESCAPES: Record<string, string> = { "\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t" };
const hex = (code: number, width: number): string => code.toString(16).padStart(width, "0");

function quoted(text: string): string {
  const quote = text.includes("'") && !text.includes('"') ? '"' : "'";
  const body = text.replace(/(?! )[\\\p{C}\p{Z}]/gu, (char) => {
    const code = char.codePointAt(0) ?? 0;
    return (
      ESCAPES[char] ?? (code < 256 ? `\\x${hex(code, 2)}` : code < 65536 ? `\\u${hex(code, 4)}` : `\\U${hex(code, 8)}`)
    );
  });
  return quote + body.replaceAll(quote, `\\${quote}`) + quote;
}

/** Python's `repr`: `None`, `True`, `['x']`, `{'a': 2.0}`. */
export function repr(value: unknown): string {
  if (value === null || value === undefined) return "None";
  if (typeof value === "string") return quoted(value);
  if (typeof value === "boolean") return value ? "True" : "False";
  if (typeof value === "number" || value instanceof Float) return numberText(value);
  if (Array.isArray(value)) return `[${value.map(repr).join(", ")}]`;
  if (!isFields(value)) return String(value);
  const fields = Object.entries(value).map(([key, item]) => `${quoted(key)}: ${repr(item)}`);
  return `{${fields.join(", ")}}`;
}

/** Python's `str`: text as it is, anything else as `repr`. */
export function str(value: unknown): string {
  return typeof value === "string" ? value : repr(value);
}

/** Python's `type(value).__name__`. */
export function typeName(value: Value): string {
  if (value === null) return "NoneType";
  if (typeof value === "string") return "str";
  if (typeof value === "boolean") return "bool";
  if (Array.isArray(value)) return "list";
  if (isFields(value)) return "dict";
  return Number.isInteger(value) ? "int" : "float";
}

const NON_FINITE: Record<string, string> = { nan: "NaN", inf: "Infinity", "-inf": "-Infinity" };

const NEEDS_ESCAPE = /[^ !#-[\]-~]/;

function asciiString(text: string): string {
  if (!NEEDS_ESCAPE.test(text)) return `"${text}"`;
  return JSON.stringify(text).replace(/[\x7f-\uffff]/g, (char) => `\\u${hex(char.charCodeAt(0), 4)}`);
}

/** Python's `json.dumps`: spaces after separators, and ASCII only. */
export function dumps(value: unknown, options: { sortKeys?: boolean } = {}): string {
  if (typeof value === "string") return asciiString(value);
  if (typeof value === "number" || value instanceof Float) {
    const text = numberText(value);
    return NON_FINITE[text] ?? text;
  }
  if (Array.isArray(value)) return `[${value.map((item) => dumps(item, options)).join(", ")}]`;
  if (!isFields(value)) return JSON.stringify(value ?? null);
  const keys = options.sortKeys ? Object.keys(value).sort() : Object.keys(value);
  return `{${keys.map((key) => `${asciiString(key)}: ${dumps(value[key], options)}`).join(", ")}}`;
}

/** Python's `==`, under which `1`, `1.0` and `True` are equal. */
export function equals(left: unknown, right: unknown): boolean {
  const numeric = (value: unknown) => typeof value === "number" || typeof value === "boolean" || value instanceof Float;
  if (numeric(left) && numeric(right)) return Number(left) === Number(right);
  if (Array.isArray(left) && Array.isArray(right)) {
    return left.length === right.length && left.every((item, index) => equals(item, right[index]));
  }
  if (!isFields(left) || !isFields(right)) return left === right;
  const keys = Object.keys(left);
  return (
    keys.length === Object.keys(right).length &&
    keys.every((key) => Object.hasOwn(right, key) && equals(left[key], right[key]))
  );
}
