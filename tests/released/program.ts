// A user's program, which is compiled and never run: the types and calls that the release's docs and examples show.

import type { StepResult } from "tau-edge";
import { type Agent, type AgentAnswer, type AgentMessage, type AgentTurn, allPages, createClient } from "tau-edge";

const client = createClient({ url: "https://tau-edge.example", key: "key", tenant: "acme" });

const { id } = await client.runs.create({ domain: "hotel", agent_llm: "gpt-4.1", num_trials: 4 });
export const score: number | undefined = (await client.runs.wait(id)).metrics.pass_hat_k["1"];

const job = await client.jobs.create({
  suite: { name: "quick", cells: [{ domain: "hotel", agent_llm: "builtin/flaky" }] },
});
export const { verdict, cells } = await client.jobs.wait(job.id);

const episode = await client.episodes.reset({ domain: "retail", task_id: "3", user_llm: "gpt-4.1" });
let last: StepResult = episode;
while (!last.done) last = await client.episodes.step(episode.id, { content: "Hello.", step: last.step });
export const reward: number | undefined = last.reward_info?.reward;

function answer({ messages }: AgentTurn): AgentAnswer {
  const newest: AgentMessage | undefined = messages.at(-1);
  return { content: newest?.role };
}
const agent: Agent = async (turn, { signal }) => (signal.aborted ? "Goodbye." : answer(turn));
await client.agents.serve((await client.runs.create({ domain: "hotel", agent_protocol: "pull" })).id, agent);

await client.service.doctor();
await client.scores.report(id);
await client.scores.repeat(id);
await client.scores.compare(id, id);
await client.scores.leaderboard();
await client.files.import(new Blob([]));

export { allPages };
