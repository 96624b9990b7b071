import { expect, test, vi } from "vitest";
import { chance } from "../../src/core/random.ts";
import { Outage } from "../../src/core/retrieval.ts";
import { Simulation } from "../../src/core/simulation.ts";
import { Task } from "../../src/core/tasks.ts";
import { askUntil, Halted, ModelCaller } from "../../src/models/caller.ts";
import { ModelError } from "../../src/models/errors.ts";
import { CostLedger } from "../../src/models/ledger.ts";
import { costOf } from "../../src/models/protocol.ts";
import { takeTurn } from "../../src/worker/conversations/turns.ts";
import { smallLibrary } from "../retrieval/support.ts";

const world = smallLibrary([{ id: "fees", title: "Fees", content: "A wire costs twenty dollars." }]);
const task = Task.parse({ id: "t", user_scenario: { instructions: "" } });
const rules = { max_steps: 50, max_errors: 5, enforce_communication_protocol: false, user_persona: null };
const search = { id: "a", name: "KB_search_dense", arguments: '{"query": "wire"}' };

test.for([
  [new ModelError("transient", "down"), true, 1, {}],
  [new ModelError("transient", "down"), false, 3, { agent: 1 }],
  [new Halted("down"), true, 1, {}],
] as const)(
  "through two failures of its search (%s), with keep %s, the agent gives %i replies",
  async ([failure, keep, replies, aside]) => {
    let down = true;
    const vector = Float32Array.of(1);
    const simulation = await Simulation.open(
      world,
      task,
      { ...rules, agent: "llm_agent", retrieval_config: "alltools" },
      [],
      {
        embedDocuments: async () => [vector],
        embedQuery: async () => (down ? Promise.reject(new Outage(failure)) : vector),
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

test("under seeded faults, refusals and restarts, each attempt has a permit and each answer is counted once", async () => {
  const provider = { attempts: 0, dollars: 0, unpriced: 0 };
  let [permits, draws] = [0, 0];
  const draw = () => chance("caller", draws++);
  const gate = {
    async permit() {
      if (draw() < 0.1) throw new Halted();
      permits++;
      return undefined;
    },
  };
  async function attempt() {
    provider.attempts++;
    const [outcome, cost] = [draw(), Math.floor(draw() * 4)];
    if (outcome < 0.1) {
      provider.unpriced++;
      return null;
    }
    provider.dollars += cost;
    if (outcome < 0.6) return cost;
    throw new ModelError(outcome < 0.9 ? "transient" : "fatal", "down", { cost });
  }

  let ledger = new CostLedger();
  for (let request = 0; request < 200; request++) {
    ledger = new CostLedger(structuredClone(ledger.record));
    const caller = new ModelCaller({ ledger, gate, retry: { max_retries: 2, retry_delay: 0 } });
    await caller.send({ role: "user", endpointKey: "model", attempt, costOf: (cost) => cost }).catch((error) => {
      expect(error instanceof ModelError || error instanceof Halted).toBe(true);
    });
  }
  expect({ attempts: permits, dollars: ledger.spent, unpriced: ledger.unpriced }).toEqual(provider);
  expect(ledger.total).toBeNull();
});

test("askUntil stops at the first reply that can be read, or gives the last", async () => {
  const prompt = { system: "", history: [], tools: [], toolChoice: null };
  const ask = (...texts: string[]) =>
    askUntil(async () => ({ content: texts.shift(), tool_calls: [] }), {
      prompt,
      read: ({ content }) => (content === "0" ? 0 : undefined),
    });
  expect(await ask("a", "0", "b")).toMatchObject({ value: 0, reply: { content: "0" } });
  expect(await ask("a", "b", "c", "0")).toMatchObject({ value: undefined, reply: { content: "c" } });
});

test("a failed attempt whose usage has no price makes the total unknown", async () => {
  const ledger = new CostLedger();
  const caller = new ModelCaller({ ledger, retry: { max_retries: 0, retry_delay: 0 } });
  const cost = costOf({ price: null }, { usage: { prompt_tokens: 1, completion_tokens: 1 } });
  const attempt = () => Promise.reject(new ModelError("fatal", "down", { cost }));
  await expect(caller.send({ role: "user", endpointKey: "model", attempt })).rejects.toThrow("down");
  expect(ledger.total).toBeNull();
});
