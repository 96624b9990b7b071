import { vi } from "vitest";
import { hotel } from "../../domains/hotel/index.ts";

// What a restored spy falls back to, so that a trial left over from a failed test reaches no network.
globalThis.fetch = () => Promise.reject(new Error("No stand-in is set up"));

const tasks = hotel.bundled["tasks.json"];

/** A hotel task with a write, given an assertion so that it needs a judge. Import this before the first run. */
export const TASK = tasks.find((task) => task.evaluation_criteria.actions?.length === 2 && !task.initial_state);
TASK.evaluation_criteria.nl_assertions = ["The agent is polite."];
TASK.evaluation_criteria.reward_basis = ["DB", "NL_ASSERTION"];

/** The user opens, the agent makes two calls and answers, the user stops, and the judge rules. */
export const CALLS = ["user 2", "agent 3", "agent 5", "agent 7", "user 4", "judge 2"];
export const VERDICT = JSON.stringify({
  results: [{ expectedOutcome: "polite", metExpectation: true, reasoning: "" }],
});
export const DOLLARS_A_CALL = 1;

export const args = (api_key = "sk-first") => ({
  api_base: "http://models.test/v1",
  api_key,
  temperature: 0,
  input_cost_per_token: 0.01,
  output_cost_per_token: 0,
});

export const keys = (api_key: string) =>
  Object.fromEntries(["agent", "user", "judge"].map((role) => [`${role}_llm_args`, { api_key }]));

export const REQUEST = {
  domain: "hotel",
  task_ids: [TASK.id],
  retry_delay: 0,
  agent_llm: "openai/agent",
  user_llm: "openai/user",
  judge_llm: "openai/judge",
  agent_llm_args: args(),
  user_llm_args: args(),
  judge_llm_args: args(),
};

export const refusal = (status: number, message: string, more = {}, headers = {}) =>
  Response.json({ error: { message, ...more } }, { status, headers });

export function scripted({ model, messages }) {
  if (model === "judge") return { content: VERDICT };
  if (model === "user") return { content: messages.length === 2 ? "Hello." : "Thanks. ###STOP###" };
  const step = (messages.length - 3) / 2;
  const action = TASK.evaluation_criteria.actions[step];
  if (!action) return { content: "Done." };
  const call = { name: action.name, arguments: JSON.stringify(action.arguments) };
  return { content: null, tool_calls: [{ index: 0, id: `call_${step}`, type: "function", function: call }] };
}

function completion(stream: boolean, reply) {
  const message = { role: "assistant", ...reply };
  const usage = { prompt_tokens: 100, completion_tokens: 1 };
  const choice = { index: 0, finish_reason: reply.tool_calls ? "tool_calls" : "stop" };
  if (!stream) return Response.json({ choices: [{ ...choice, message }], usage });
  const chunk = JSON.stringify({ choices: [{ ...choice, delta: message }], usage });
  return new Response(`data: ${chunk}\n\ndata: [DONE]\n\n`, { headers: { "content-type": "text/event-stream" } });
}

/** Stands in for the provider. `interfere` may give a Response or a message in the place of the scripted one. */
export function standIn(interfere: (call) => unknown = () => undefined) {
  const calls = [];
  vi.spyOn(globalThis, "fetch").mockImplementation(async (input, init) => {
    const request = new Request(input, init);
    const body = await request.json();
    const name = `${body.model} ${body.messages.length}`;
    const nth = calls.filter((earlier) => earlier.name === name).length + 1;
    const call = {
      name,
      nth,
      body,
      signal: request.signal,
      key: request.headers.get("authorization")?.slice("Bearer ".length),
    };
    calls.push(call);
    const answer = (await interfere(call)) ?? scripted(body);
    return answer instanceof Response ? answer : completion(body.stream, answer);
  });
  return { calls, names: () => calls.map((call) => call.name) };
}
