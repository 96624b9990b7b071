import type { Context, MiddlewareHandler } from "hono";
import { z } from "zod";
import { COMMAND_HEADER, type CommandHeader } from "../../api/command.ts";
import { ADMINISTRATOR } from "../../api/tenants.ts";
import { commandOf, withCommand } from "../platform/commands.ts";
import { invalid } from "../platform/problem.ts";
import type { Api } from "./routing.ts";

const Header: z.ZodType<CommandHeader> = z.object({
  pid: z.int(),
  variables: z.record(z.string().regex(/^(?!TAU_EDGE_)/), z.string()),
  following: z.array(z.string()).optional(),
  hasEnded: z.boolean().optional(),
});

/** What a command says of itself. Only a local service listens, and only to its administrator. */
export function commandHeader(c: Context<Api>): CommandHeader | undefined {
  const text = c.env.TAU_EDGE_LOCAL && c.var.caller?.tenant === ADMINISTRATOR && c.req.header(COMMAND_HEADER);
  try {
    return text ? Header.parse(JSON.parse(decodeURIComponent(text))) : undefined;
  } catch {
    throw invalid(COMMAND_HEADER, `The header ${COMMAND_HEADER} is not one that this version of tau-edge sends.`);
  }
}

/** Gives a request the provider variables of the command that sent it. */
export const useCommand: MiddlewareHandler<Api> = (c, next) => {
  const header = commandHeader(c);
  // The notice that a command has ended has no variables, and under `serve` its runs still need theirs.
  if (header && !header.hasEnded) c.env = withCommand(c.env, commandOf(header.pid, header.variables));
  return next();
};
