import { describe, expect, test } from "vitest";
import { telecom } from "../../domains/telecom/index.ts";
import { playBuiltin } from "../../src/core/builtin.ts";
import { Environment } from "../../src/core/environment.ts";
import { stateDifferences } from "../../src/core/grading/checks.ts";
import { chance } from "../../src/core/random.ts";
import { Task } from "../../src/core/tasks.ts";
import { hasShared, officialPack } from "../support/shared.ts";

const call = (name: string, args: object = {}) => ({
  id: "call",
  requestor: "assistant" as const,
  name,
  arguments: JSON.stringify(args),
});

async function tasksOf(split: string) {
  const pack = await officialPack("telecom");
  const { tasks, splits } = await pack.index();
  return Promise.all((splits[split] ?? []).map((position) => pack.task(tasks[position]?.id ?? "")));
}

/** In solo mode one caller holds the tools of both sides. */
async function alone(task: Task | null = null) {
  return Environment.start(await (await officialPack("telecom")).world(), { task, solo: true });
}

test("a task's facets are read from its id", () => {
  const facetsOf = (id: string) => telecom.facets?.(Task.parse({ id, user_scenario: { instructions: "" } }));
  expect(facetsOf("[mms_issue]one|two|three[PERSONA:Hard]")).toEqual({
    issue: "mms_issue",
    persona: "Hard",
    faults: "3",
  });
  expect(facetsOf("my own task")).toEqual({});
});

describe.skipIf(!hasShared)("telecom", () => {
  test("builtin/reference passes every task, and each has its facets", { timeout: 180_000 }, async () => {
    const world = await (await officialPack("telecom")).world();
    const tasks = await tasksOf("full");
    const failed = [];
    for (const task of tasks) {
      if ((await playBuiltin(world, task, "builtin/reference")).rewardInfo.reward !== 1) failed.push(task.id);
    }
    expect(tasks).toHaveLength(2285);
    expect(failed).toEqual([]);
    expect(tasks.filter((task) => !telecom.facets?.(task).faults)).toEqual([]);
  });

  test("the reference actions pass with the plan and alone, where doing nothing fails", async () => {
    const world = await (await officialPack("telecom")).world();
    for (const task of await tasksOf("small")) {
      for (const agent of ["llm_agent_gt", "llm_agent_solo"] as const) {
        const reward = async (model: string) => (await playBuiltin(world, task, model, { agent })).rewardInfo.reward;
        expect([await reward("builtin/reference"), await reward("builtin/idle")], task.id).toEqual([1, 0]);
      }
    }
  });

  test("the writes alone, which are all that the reference replays, give the live state", async () => {
    const line = { customer_id: "C1001", line_id: "L1002" };
    const menu = [
      ...(telecom.userTools ?? []).filter((tool) => !Object.keys(tool.parameters).length).map(({ name }) => call(name)),
      ...["resume_line", "enable_roaming", "disable_roaming", "get_data_usage"].map((name) => call(name, line)),
      ...["B1002", "B1003", "B1234321"].map((bill_id) =>
        call("send_payment_request", { customer_id: "C1001", bill_id }),
      ),
      call("make_payment"),
      call("suspend_line", { ...line, reason: "Lost" }),
      call("refuel_data", { ...line, gb_amount: 0.3 }),
      call("get_bills_for_customer", { customer_id: "C1001" }),
      call("set_network_mode_preference", { mode: 4 }),
      call("set_apn_settings", { apn_settings: "internet" }),
      call("set_apn_settings", { apn_settings: {} }),
    ];
    for (const task of await tasksOf("small")) {
      const live = await alone(task);
      const replayed = live.fork();
      for (let step = 0; step < 120; step++) {
        const next = menu[Math.floor(chance(task.id, step) * menu.length)] ?? call("");
        const result = await live.call(next);
        if (live.mutates(next)) expect(await replayed.call(next)).toEqual(result);
        expect(stateDifferences(replayed.state, live.state), `${task.id}, step ${step}`).toEqual([]);
      }
    }
  });

  test("a new draft bill has an id of its own, and the same one every time", async () => {
    async function billIds() {
      const environment = await alone((await tasksOf("small"))[0]);
      let bill_id = "B1003";
      const ids = [];
      for (let round = 0; round < 2; round++) {
        await environment.call(call("send_payment_request", { customer_id: "C1001", bill_id }));
        await environment.call(call("make_payment"));
        await environment.call(call("refuel_data", { customer_id: "C1001", line_id: "L1002", gb_amount: 1 }));
        const { content } = await environment.call(call("get_customer_by_id", { customer_id: "C1001" }));
        bill_id = JSON.parse(content).bill_ids.at(-1);
        ids.push(bill_id);
      }
      return ids;
    }
    const ids = await billIds();
    expect(ids.join()).toMatch(/^(B[\da-f]{8}),(?!\1)B[\da-f]{8}$/);
    expect(await billIds()).toEqual(ids);
  });

  test("a slow VPN stays slow within its task, and no other", async () => {
    const slow = await alone((await tasksOf("small")).find(({ id }) => id.includes("bad_vpn")));
    const fresh = await alone();
    const reconnected = async (environment: Environment) => {
      for (const name of ["disconnect_vpn", "connect_vpn"]) await environment.call(call(name));
      return (await environment.call(call("check_vpn_status"))).content;
    };
    expect(await reconnected(slow)).toContain("'poor'");
    expect(await reconnected(fresh)).toContain("'excellent'");
  });
});
