import type { Setting, Tool } from "./domain.ts";
import type { Environment } from "./environment.ts";
import { type LanguageContext, PERSONA_PLACEHOLDER } from "./language/context.ts";
import type { Persona } from "./persona.ts";
import { type AgentKind, referenceActions, type Task } from "./tasks.ts";
import { str } from "./values/python.ts";
import type { Say } from "./wording.ts";

/** Where a pack keeps the simulated user's guidelines. */
export const GUIDELINES_FOLDER = "user_simulator/";

/** How an agent that works alone says that it has finished. The simulation handles the call itself. */
export const DONE_TOOL: Pick<Tool, "name" | "description" | "parameters"> = {
  name: "done",
  description: "Ends the work. Call it once the ticket is resolved.",
  parameters: {},
};

export function greeting(say: Say): string {
  return say`Hello, what can I do for you?`;
}

function plan(say: Say, task: Task): string {
  const steps = referenceActions(task).map((action, index) => {
    const args = Object.entries(action.arguments).map(([name, value]) => `${name}=${str(value)}`);
    const call = `${action.name}(${args.join(", ")})`;
    const step = action.requestor === "user" ? say`Ask the customer to do this: ${call}.` : say`Do this: ${call}.`;
    return `[Step ${index + 1}] ${step}`;
  });
  return steps.join("\n");
}

const POLICY_PLACEHOLDER = "{domain_policy}";

/** `custom` takes the place of the agent's instructions or, if it says where the policy goes, of the whole prompt. */
export function agentPrompt(say: Say, kind: AgentKind, policy: string, task: Task, custom?: string | null): string {
  if (custom?.includes(POLICY_PLACEHOLDER))
    return custom.replaceAll("{ticket}", () => task.ticket ?? "").replaceAll(POLICY_PLACEHOLDER, () => policy);
  if (kind === "llm_agent_gt") {
    const role =
      say`You work in customer service, and you have been given the steps that resolve this customer's problem. Carry them out within the policy below. Each turn is a message or tool calls, never both.`.trim();
    return say`${custom ?? role}\n\n# Policy\n${policy}\n\n# Steps\n${plan(say, task)}`.trim();
  }
  if (kind === "llm_agent_solo") {
    const role =
      say`You work in customer service, from a ticket, within the policy below. Nobody reads your messages, so only call tools. When the ticket is resolved, call ${DONE_TOOL.name} by itself.`.trim();
    return say`${custom ?? role}\n\n# Policy\n${policy}\n\n# Ticket\n${task.ticket}`.trim();
  }
  const role =
    say`You work in customer service. Help the customer as far as the policy below allows, and no further. Each turn is a message or tool calls, never both.`.trim();
  return say`${custom ?? role}\n\n# Policy\n${policy}`.trim();
}

/** Python's `textwrap.indent`, which leaves blank lines alone. */
const indent = (text: string): string => text.replace(/^(?=.*\S)/gm, "\t");

export function scenarioText({ persona, instructions }: Task["user_scenario"]): string {
  const section = (label: string, text: string | null) => (text === null ? [] : [`${label}:\n${indent(text)}`]);
  const body =
    typeof instructions === "string"
      ? instructions
      : [
          `Domain: ${instructions.domain}`,
          ...section("Reason for call", instructions.reason_for_call),
          ...section("Known info", instructions.known_info),
          ...section("Unknown info", instructions.unknown_info),
          ...section("Task instructions", instructions.task_instructions),
        ].join("\n");
  return [...section("Persona", persona), ...section("Instructions", body)].join("\n");
}

const OUR_GUIDELINES = `You play a customer who has contacted a company's support desk. Stay in that role.

- Write one short, natural message at a time, in your own words.
- The scenario is all that you know. If you are asked for something that it does not give, say that you do not know it.
- Give details when they are asked for, not all at once.
- Wait until the agent has confirmed that the work is done. Then, if the scenario has nothing more for you, write ###STOP###.
- If you are handed to a human agent, write ###TRANSFER###.
- If the scenario gives you no way to go on, write ###OUT-OF-SCOPE###.`;

const OUR_TOOL_GUIDELINES = `
- Your tools are things that you can do yourself. Use one only when the agent asks, and report what it really showed.
- A turn is a message or a tool call, never both.`;

export function userGuidelines(files: Setting["files"], withTools: boolean): string {
  const official = files[`${GUIDELINES_FOLDER}simulation_guidelines${withTools ? "_tools" : ""}.md`];
  return official ?? OUR_GUIDELINES + (withTools ? OUR_TOOL_GUIDELINES : "");
}

/** The guidelines of an environment's simulated user. `usualOf` gives those of a domain with none, by default for text. */
export function guidelinesIn(
  environment: Environment,
  language?: LanguageContext,
  usualOf: typeof userGuidelines = userGuidelines,
): string {
  const { world, setting } = environment;
  const own = world.domain.elicitation?.userGuidelines(setting);
  if (own !== undefined) return language?.fromDomain(own) ?? own;
  const withTools = environment.toolSpecs("user").length > 0;
  const usual = usualOf(world.files, withTools);
  return language?.guidelines(usual, withTools) ?? usual;
}

function withPersona(say: Say, guidelines: string, persona: Persona | null, language?: LanguageContext): string {
  const isBrief = (persona ?? language?.persona)?.verbosity === "minimal";
  const paragraphs = [
    ...(isBrief ? [say`Be brief: answer with as few words as will do, and leave out pleasantries.`.trim()] : []),
    ...(language?.manner ?? []),
  ];
  const manner = paragraphs.length > 0 ? `\n\n${paragraphs.join("\n\n")}\n` : "";
  // The reference's text guidelines have no placeholder, so there a persona would silently do nothing.
  return guidelines.includes(PERSONA_PLACEHOLDER)
    ? guidelines.replaceAll(PERSONA_PLACEHOLDER, () => manner)
    : guidelines + manner;
}

export function userPrompt(
  say: Say,
  guidelines: string,
  task: Task,
  persona: Persona | null,
  language?: LanguageContext,
  postscript = "",
): string {
  const briefing = withPersona(say, guidelines, persona, language);
  const scenario = scenarioText(task.user_scenario);
  const prompt = say`${briefing}\n\n# Your scenario\n${(language?.scenario(scenario) ?? scenario) + postscript}`.trim();
  return language?.reminder ? `${prompt}\n\n${language.reminder}` : prompt;
}
