import type { z } from "zod";
import { domains } from "../../../domains/index.ts";
import type { RunRequest } from "../../api/runs.ts";
import type { Domain, Variant } from "../../core/domain.ts";
import { DomainOptions, elicitationOf } from "../../elicitation/elicitation.ts";
import { isBuiltin } from "../conversations/roles.ts";
import { invalid } from "../platform/problem.ts";

/** The options that a request gives. One that the domain does not take is refused. */
export function givenOptions(domain: Domain, request: DomainOptions): DomainOptions {
  const given = DomainOptions.keyof().options.filter((name) => (request[name] ?? null) !== null);
  for (const name of given) {
    const takes = ({ elicitation }: Domain): boolean =>
      name in (elicitation?.defaults ?? {}) && (name !== "task_seed" || !!elicitation?.draw);
    if (takes(domain)) continue;
    const others = domains.filter(takes).map((other) => other.name);
    throw invalid(name, `The domain ${domain.name} takes no ${name}. It is for ${others.join(", ")}.`);
  }
  return Object.fromEntries(given.map((name) => [name, request[name]]));
}

/** The options of a conversation, with the domain's defaults filled in. */
export function planOptions(domain: Domain, request: Variant & DomainOptions): DomainOptions {
  const options = { ...elicitationOf(domain)?.defaults, ...givenOptions(domain, request) };
  const objection = elicitationOf(domain)?.objection({ ...request, ...options });
  if (objection) throw invalid(objection.option, objection.detail);
  return options;
}

/** A request with the defaults that its domain has in place of the usual ones. */
export function withDomainDefaults(domain: Domain, request: z.output<typeof RunRequest>): z.output<typeof RunRequest> {
  const { simulator, callSeconds } = elicitationOf(domain) ?? {};
  const user_llm = request.user_llm ?? (isBuiltin(request.agent_llm ?? "") ? null : simulator?.model);
  return {
    ...request,
    ...(simulator &&
      user_llm === simulator.model && { user_llm, user_llm_args: request.user_llm_args ?? simulator.args }),
    ...(request.audio_native && { max_steps_seconds: request.max_steps_seconds ?? callSeconds }),
  };
}
