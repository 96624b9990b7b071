import { expect, test, vi } from "vitest";
import { Outage } from "../../src/core/retrieval.ts";
import { Simulation } from "../../src/core/simulation.ts";
import { Task } from "../../src/core/tasks.ts";
import { ModelError } from "../../src/models/errors.ts";
import { CostLedger } from "../../src/models/ledger.ts";
import { takeTurn } from "../../src/worker/conversations/turns.ts";
import { smallLibrary } from "../retrieval/support.ts";

const world = smallLibrary([{ id: "fees", title: "Fees", content: "A wire costs twenty dollars." }]);
const task = Task.parse({ id: "t", user_scenario: { instructions: "" } });
const rules = { max_steps: 50, max_errors: 5, enforce_communication_protocol: false, user_persona: null };
const search = { id: "a", name: "KB_search_dense", arguments: '{"query": "wire"}' };

test.for([
  [true, 1, {}],
  [false, 3, { agent: 1 }],
] as const)(
  "through two outages of its search, with keep %s, the agent gives %i replies",
  async ([keep, replies, aside]) => {
    let down = true;
    const vector = Float32Array.of(1);
    const simulation = await Simulation.open(
      world,
      task,
      { ...rules, agent: "llm_agent", retrieval_config: "alltools" },
      [],
      {
        embedDocuments: async () => [vector],
        embedQuery: async () => (down ? Promise.reject(new Outage(new ModelError("transient", "down"))) : vector),
        rate: async () => null,
      },
    );
    await simulation.submit({ content: "Hello", tool_calls: [] });
    const agent = vi.fn(async () => ({ content: null, tool_calls: [search], cost: 0.5 }));
    const ledger = new CostLedger();
    const turn = () => takeTurn(simulation, { agent, user: agent }, ledger, { keepsReply: keep });

    await expect(turn()).rejects.toThrow("down");
    await expect(turn()).rejects.toThrow("down");
    down = false;
    expect(await turn()).toMatchObject({ turn: { cost: 0.5 }, results: [{ error: false }] });
    expect(agent).toHaveBeenCalledTimes(replies);
    expect([ledger.record.pending, ledger.record.aside]).toEqual([undefined, aside]);
  },
);
