import { describe, expect, test } from "vitest";
import { bankingKnowledge } from "../../domains/banking_knowledge/index.ts";
import { agentTools, userTools } from "../../domains/banking_knowledge/tools.ts";
import { playBuiltin } from "../../src/core/builtin.ts";
import { Environment } from "../../src/core/environment.ts";
import { grade } from "../../src/core/grading/grade.ts";
import type { Message, Side } from "../../src/core/messages.ts";
import { Task } from "../../src/core/tasks.ts";
import { freeze } from "../../src/core/values/layer.ts";
import { build } from "../../src/core/values/model.ts";
import type { Fields } from "../../src/core/values/value.ts";
import { Wording } from "../../src/core/wording.ts";
import { hasShared, officialPack } from "../support/shared.ts";

const account = (more: object) => ({
  user_id: "ada",
  class: "checking",
  level: "Blue Account",
  status: "OPEN",
  date_opened: "01/05/2020",
  ...more,
});

const DATA = {
  users: { data: { ada: { user_id: "ada", name: "Ada Lee" } } },
  accounts: {
    data: {
      main: account({ current_holdings: "1,000.00" }),
      young: account({ current_holdings: "25.00", date_opened: "09/16/2025" }),
      rainy: account({
        class: "savings",
        level: "Bronze Account",
        current_holdings: "5.00",
        date_opened: "11/01/2025",
      }),
    },
  },
  credit_card_accounts: { data: { cc: { account_id: "cc", user_id: "ada", credit_limit: "$1,000.00" } } },
  debit_cards: {
    data: {
      old: { account_id: "young", status: "ACTIVE", fraud_alert_active: true, alert_source: "bank_initiated" },
      fresh: { account_id: "young", status: "PENDING", issue_reason: "damaged", last_4_digits: "4417" },
    },
  },
};

/** A made-up bank in our own wording. `actions` are the task's reference actions. */
async function open(actions: { name: string; requestor?: Side; arguments: object }[] = []) {
  const agentDb = freeze(build(bankingKnowledge.database.schema, DATA)) as Fields;
  const task = Task.parse({
    id: "t",
    user_scenario: { instructions: "" },
    evaluation_criteria: {
      actions: actions.map((action, index) => ({ action_id: `${index}`, ...action })),
      reward_basis: ["DB"],
    },
  });
  const world = { domain: bankingKnowledge, wording: new Wording(), files: {}, agentDb, userDb: null };
  const environment = await Environment.start(world, { task, retrieval_config: "no_knowledge" });
  const messages: Message[] = [];
  async function call(name: string, args: object, requestor: Side = "assistant") {
    const toolCall = { id: `${messages.length}`, requestor, name, arguments: JSON.stringify(args) };
    const result = await environment.call(toolCall);
    messages.push({ role: requestor, content: null, tool_calls: [toolCall] }, result);
    return result;
  }
  async function use(name: string, args: object | string) {
    await call("unlock_discoverable_agent_tool", { agent_tool_name: name });
    const text = typeof args === "string" ? args : JSON.stringify(args);
    return call("call_discoverable_agent_tool", { agent_tool_name: name, arguments: text });
  }
  const table = (name: string) => JSON.parse(JSON.stringify(environment.state.agent[name])).data;
  const rows = (name: string) => Object.values<Record<string, unknown>>(table(name));
  const reward = async () => (await grade({ task, environment, messages, reason: "user_stop" }, null)).reward;
  return { call, use, table, rows, reward };
}

const ACCOUNTS = "get_all_user_accounts_by_user_id_3847";

describe("discovery", () => {
  test("44 of the agent's tools and 4 of the customer's are hidden", () => {
    expect([agentTools, userTools].map((tools) => tools.filter((tool) => tool.hidden).length)).toEqual([44, 4]);
  });

  test("a locked tool is refused in an ordinary reply, and unlocking shows its parameters", async () => {
    const { call } = await open();
    const name = { agent_tool_name: "close_bank_account_7392" };
    expect(await call("call_discoverable_agent_tool", name)).toMatchObject({
      error: false,
      content: expect.stringContaining("is locked"),
    });
    const { content } = await call("unlock_discoverable_agent_tool", name);
    expect(content).toContain("- account_id: string (required)");
    expect(content).toContain("- waive_early_closure_fee: boolean (optional)");
  });

  test("a read counts only if the task requires it, and a refused write always counts", async () => {
    const required = await open([
      { name: "unlock_discoverable_agent_tool", arguments: { agent_tool_name: ACCOUNTS } },
      {
        name: "call_discoverable_agent_tool",
        arguments: { agent_tool_name: ACCOUNTS, arguments: '{"user_id": "ada"}' },
      },
    ]);
    expect(await required.reward()).toBe(0);
    await required.use(ACCOUNTS, { user_id: "ada" });
    expect(await required.reward()).toBe(1);

    const free = await open();
    await free.use(ACCOUNTS, { user_id: "ada" });
    expect(await free.reward()).toBe(1);
    await free.use("freeze_debit_card_3892", { card_id: "none" });
    expect(await free.reward()).toBe(0);
  });

  test.each([
    ['{"user_id": "ada",}', "Expecting property name enclosed in double quotes: line 1 column 19 (char 18)"],
    ['{"user_id": "ada', "Unterminated string starting at: line 1 column 13 (char 12)"],
    ["{}", "missing 1 required positional argument: 'user_id'"],
    ['{"user": "ada"}', "got an unexpected keyword argument 'user'"],
  ])("the arguments %s get the reference's complaint", async (text, complaint) => {
    const { use } = await open();
    expect(await use(ACCOUNTS, text)).toMatchObject({ error: false, content: expect.stringContaining(complaint) });
  });

  test("a customer's tool works once it is given", async () => {
    const { call, table } = await open();
    const name = { discoverable_tool_name: "deposit_check_3847" };
    const deposit = () =>
      call("call_discoverable_user_tool", { ...name, arguments: '{"account_id": "main", "check_amount": 5}' }, "user");
    expect((await deposit()).content).toContain("has not handed you");
    await call("give_discoverable_user_tool", name);
    expect((await deposit()).content).toContain('"check_amount": 5.0');
    expect(table("accounts").main.current_holdings).toBe("$1005.00");
  });

  test("the customer's read, called by its own name, is logged but not graded", async () => {
    const give = {
      name: "give_discoverable_user_tool",
      arguments: { discoverable_tool_name: "get_card_last_4_digits" },
    };
    const { call, rows, reward } = await open([give]);
    const args = { credit_card_account_id: "cc" };
    await call(give.name, give.arguments);
    await call("get_card_last_4_digits", args, "user");
    expect(rows("user_discoverable_tool_calls")).toHaveLength(1);
    expect(await reward()).toBe(1);
    await call("call_discoverable_user_tool", { ...give.arguments, arguments: JSON.stringify(args) }, "user");
    expect(await reward()).toBe(0);
  });
});

describe("rules", () => {
  test("an account closes early only if it holds just the fee", async () => {
    const { use, table } = await open();
    expect((await use("close_bank_account_7392", { account_id: "rainy" })).content).toContain("cannot be closed");
    expect(
      (await use("close_bank_account_7392", { account_id: "young", waive_early_closure_fee: true })).content,
    ).toContain("Empty the account");
    await use("close_bank_account_7392", { account_id: "young" });
    expect(table("accounts").young).toMatchObject({ status: "CLOSED", date_closed: "11/14/2025" });
  });

  test("a debit card's fees are charged, but not to a balance that a transfer rewrote", async () => {
    const order = {
      account_id: "main",
      user_id: "ada",
      delivery_option: "rush",
      delivery_fee: 35,
      card_design: "classic",
      design_fee: 0,
      shipping_address: "1 Elm St",
    };
    const first = await open();
    expect((await first.use("order_debit_card_5739", order)).content).toContain("(Delivery: $35.0)");
    expect(first.table("accounts").main.current_holdings).toBe("965.00");
    const second = await open();
    await second.use("transfer_funds_between_bank_accounts_7291", {
      source_account_id: "main",
      destination_account_id: "young",
      amount: "1",
    });
    expect((await second.use("order_debit_card_5739", order)).content).toContain("holds $0.00");
  });

  test("a reissued card needs its own tool and a good PIN, and leaves the old card a day's grace", async () => {
    const { use, table } = await open();
    const card = { card_id: "fresh", last_4_digits: "4417", expiration_date: "11/29", cvv: "123", pin: "4829" };
    expect((await use("activate_debit_card_8291", card)).content).toContain("activated by activate_debit_card_8293");
    expect((await use("activate_debit_card_8293", { ...card, pin: "5432" })).content).toContain("count up or down");
    expect((await use("activate_debit_card_8293", { ...card, pin: 4829 })).error).toBe(true);
    await use("activate_debit_card_8293", card);
    expect(table("debit_cards")).toMatchObject({ fresh: { status: "ACTIVE" }, old: { status: "GRACE_PERIOD" } });
  });

  test("an alert that the bank raised stays", async () => {
    const { use, table } = await open();
    const { content } = await use("clear_debit_card_fraud_alert_4892", { card_id: "old", reason: "customer_verified" });
    expect(content).toContain("security team");
    expect(table("debit_cards").old.fraud_alert_active).toBe(true);
  });

  test("approving just what was asked raises the limit, and leaves the request pending", async () => {
    const { use, table, rows } = await open();
    const holder = { credit_card_account_id: "cc", user_id: "ada" };
    await use("submit_credit_limit_increase_request_7392", { ...holder, requested_increase_amount: 500 });
    await use("approve_credit_limit_increase_5847", { ...holder, new_credit_limit: 1500 });
    expect(table("credit_card_accounts").cc.credit_limit).toBe("$1500.00");
    expect(rows("credit_limit_increase_requests").map((row) => row.status)).toEqual(["PENDING"]);
  });
});

test.skipIf(!hasShared)("the reference agent passes all 97 official tasks", async () => {
  const pack = await officialPack("banking_knowledge");
  const world = await pack.world();
  const rewards: [string, number][] = [];
  for (const { id } of (await pack.index()).tasks) {
    const { rewardInfo } = await playBuiltin(world, await pack.task(id), "builtin/reference");
    rewards.push([id, rewardInfo.reward]);
  }
  expect(rewards).toHaveLength(97);
  expect(rewards.filter(([, reward]) => reward !== 1)).toEqual([]);
});
