import type { CommandContext } from "just-bash/browser";

/** A command line, with each option under its first name. */
export interface Arguments {
  /** In the order given. A switch has an empty value. */
  options: [name: string, value: string][];
  operands: string[];
  has(name: string): boolean;
  values(name: string): string[];
}

/**
 * Reads arguments as GNU tools do. Each entry of `known` lists one option's names, and ends in `=` if it takes a value:
 * `m|max-count=`. Undefined if the line has any other option, or lacks a value.
 */
export function readArguments(args: readonly string[], known: readonly string[]): Arguments | undefined {
  const options: Arguments["options"] = [];
  const operands: string[] = [];
  const rest = [...args];
  for (let arg = rest.shift(); arg !== undefined; arg = rest.shift()) {
    if (arg === "--") operands.push(...rest.splice(0));
    else if (!/^-./s.test(arg)) operands.push(arg);
    else {
      const long = /^--([^=]+)(?:=(.*))?$/s.exec(arg);
      const [given = "", joined] = long ? long.slice(1) : [arg[1], arg.slice(2) || undefined];
      const entry = known.find((names) => names.split(/[|=]/).includes(given));
      const value = entry?.endsWith("=") ? (joined ?? rest.shift()) : "";
      if (!entry || value === undefined) return undefined;
      if (!long && joined && !entry.endsWith("=")) rest.unshift(`-${joined}`);
      options.push([entry.split(/[|=]/)[0] as string, value]);
    }
  }
  const values = (name: string) => options.flatMap(([option, value]) => (option === name ? value : []));
  return { options, operands, values, has: (name) => values(name).length > 0 };
}

export function linesOf(text: string, end = "\n"): string[] {
  const lines = text.split(end);
  return lines.at(-1) ? lines : lines.slice(0, -1);
}

/** A file's text, or for `-` the standard input's, which the shell holds as one character a byte. */
export async function readInput({ fs, cwd, stdin }: CommandContext, name: string): Promise<string> {
  if (name !== "-") return fs.readFile(fs.resolvePath(cwd, name));
  const bytes = String(stdin);
  return new TextDecoder().decode(new Uint8Array(bytes.length).map((_, at) => bytes.charCodeAt(at)));
}

/** The files under a folder, each named by `prefix` and its path from there. Links are not followed. */
export async function filesUnder(context: CommandContext, prefix: string): Promise<string[]> {
  const files: string[] = [];
  const entries = await context.fs.readdirWithFileTypes?.(context.fs.resolvePath(context.cwd, prefix || "."));
  for (const { name, isFile, isDirectory } of entries ?? []) {
    if (isFile) files.push(prefix + name);
    else if (isDirectory) files.push(...(await filesUnder(context, `${prefix}${name}/`)));
  }
  return files;
}
