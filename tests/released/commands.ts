import type { Argument, Command, Option } from "commander";

const choices = ({ argChoices }: Argument | Option) => argChoices?.join("|");

/** `<>` is a required value, `[]` an optional one, and `...` several. A closed set of values is listed inside. */
function placeholder(input: Argument | Option): string {
  const inside = `${choices(input) ?? ""}${input.variadic ? "..." : ""}`;
  return input.required ? `<${inside}>` : `[${inside}]`;
}

/** Each spelling of a flag, such as `-d<>` and `--domain<>`. One that must be given ends in "!". */
function spellingsOf(option: Option): string[] {
  const rest = `${option.required || option.optional ? placeholder(option) : ""}${option.mandatory ? "!" : ""}`;
  return [option.short, option.long].filter(Boolean).map((name) => name + rest);
}

/** The arguments (`0<>`, `1[]`) and flags of each command, by the words that name it. */
export function grammarOf(command: Command, name = command.name(), { shownOnly = false } = {}): Map<string, string[]> {
  const help = command.createHelp();
  const isShown = (all, visible) => all.filter((member) => !shownOnly || visible.includes(member));
  const inputs = [
    ...command.registeredArguments.map((argument, place) => place + placeholder(argument)),
    ...isShown(command.options, help.visibleOptions(command)).flatMap(spellingsOf),
  ];
  const children = isShown(command.commands, help.visibleCommands(command)).flatMap((child: Command) =>
    [child.name(), ...child.aliases()].flatMap((word) => [...grammarOf(child, `${name} ${word}`, { shownOnly })]),
  );
  return new Map([[name, inputs], ...children]);
}
