// The bank's customers and records are invented and model-written. None of them is Sierra's data.
// Hidden tools are called by their own names here. banking.test.ts covers unlocking them, and what is graded.
import { expect } from "vitest";
import { bankingKnowledge } from "../../domains/banking_knowledge/index.ts";
import { startSmall } from "../support/small-world.ts";
import { AGAIN, type Effect, type Step, type ToolTable, testEveryTool } from "../support/tool-table.ts";

const TODAY = "11/14/2025";

/** A table whose rows each hold their own id, under `key`. */
const table = (key: string, usual: object, rows: Record<string, object>) => ({
  data: Object.fromEntries(Object.entries(rows).map(([id, row]) => [id, { [key]: id, ...usual, ...row }])),
});

const BANK = {
  users: table(
    "user_id",
    {},
    {
      ada: { name: "Ada Lee", email: "ada@example.com" },
      bo: { name: "Bo Quist", email: "bo@example.com" },
      cy: { name: "Cy Marsh", email: "cy@example.com" },
    },
  ),
  accounts: table(
    "account_id",
    {
      user_id: "ada",
      class: "checking",
      level: "Blue Account",
      status: "OPEN",
      date_opened: "01/05/2020",
      current_holdings: "0.00",
    },
    {
      main: { current_holdings: "1,000.00" },
      spare: { current_holdings: "40.00" },
      empty: {},
      rainy: { class: "savings", level: "Bronze Account", current_holdings: "300.00" },
      shut: { status: "CLOSED" },
      // 13 days old.
      young: { user_id: "bo", date_opened: "11/01/2025", current_holdings: "25.00" },
      firm: { user_id: "cy", class: "business_checking" },
    },
  ),
  bank_account_transaction_history: table(
    "transaction_id",
    { account_id: "main", type: "atm_deposit", amount: 60 },
    {
      ours: { date: "12/30/2024", description: "Rho-Bank ATM, Elm St" },
      theirs: { date: "02/03/2025", description: "Corner shop ATM" },
      lunch: { date: "01/10/2025", type: "purchase", amount: -12 },
    },
  ),
  credit_card_accounts: table(
    "account_id",
    { user_id: "ada", credit_limit: "$2,000.00", current_balance: "$150.00" },
    {
      gold: {},
      late: { account_status: "PAST_DUE" },
      bos: { user_id: "bo" },
    },
  ),
  credit_card_transaction_history: table(
    "transaction_id",
    { rewards_earned: "10 points" },
    {
      books: { user_id: "ada" },
      boots: { user_id: "bo" },
    },
  ),
  payment_history: table(
    "payment_id",
    { credit_card_account_id: "gold", amount: "$50.00", status: "ON_TIME" },
    {
      july: { payment_date: "07/01/2025" },
      october: { payment_date: "10/01/2025" },
      august: { payment_date: "08/01/2025", status: "LATE" },
      september: { payment_date: "09/01/2025" },
    },
  ),
  debit_cards: table(
    "card_id",
    { account_id: "main", user_id: "ada", last_4_digits: "4417", status: "PENDING" },
    {
      live: {
        status: "ACTIVE",
        issue_date: "03/01/2021",
        daily_purchase_limit: 2000,
        pin_locked: true,
        pin_attempts_remaining: 0,
        velocity_blocked: true,
        fraud_alert_active: true,
        alert_source: "customer_initiated",
      },
      first: { issue_reason: "first_card", issue_date: "09/01/2025" },
      replacement: { issue_reason: "stolen" },
      reissue: { issue_reason: "expired" },
      iced: { status: "FROZEN" },
      lost: { account_id: "spare", status: "CLOSED", closure_reason: "lost" },
      shut_pending: { account_id: "shut" },
      shut_frozen: { account_id: "shut", status: "FROZEN" },
      bos: {
        account_id: "young",
        user_id: "bo",
        status: "ACTIVE",
        fraud_alert_active: true,
        alert_source: "bank_initiated",
      },
    },
  ),
};

const holds = (id: string, current_holdings: string) => ({ [`accounts/data/${id}`]: { current_holdings } });
const debitCard = (id: string, fields: object) => ({ [`debit_cards/data/${id}`]: fields });
const STATEMENT = "bank_account_transaction_history/data";
const gold = { credit_card_account_id: "gold", user_id: "ada" };

/** A listing of exactly one record, which has this text. */
const only = (text: string) => new RegExp(`\\b1 found.*${text}`, "s");

const give = (discoverable_tool_name: string): Step => ["give_discoverable_user_tool", { discoverable_tool_name }];

/** A call of a handed-over tool is logged even when it is refused. */
const LOGGED = { "user_discoverable_tool_calls/data/*": { status: "CALLED", called_at: TODAY } };

/** A customer's hidden tool: each case runs after the agent has given it, and without that it is refused. */
function handedOver(name: string, usual: object, ...cases: [string, object, Effect, ...Step[]][]): ToolTable {
  const given = cases.map(([about, sent, effect, ...steps]): ToolTable[string][1] => [
    about,
    sent,
    effect,
    give(name),
    ...steps,
  ]);
  return { [name]: [usual, ["has to be handed over", {}, "Error: The agent has not handed you"], ...given] };
}

/** A tool that lists what `writer` stores, for the owner in `usual` and not for the one in `other`. */
const history = (usual: object, other: object, writer: string, text: string): ToolTable[string] => [
  usual,
  ["lists what was stored", {}, only(text), writer],
  ["leaves out the records of others", other, /^(?!Error|.*Record ID)/s, writer],
];
const cardHistory = (writer: string, text: string) =>
  history({ credit_card_account_id: "gold" }, { credit_card_account_id: "bos" }, writer, text);
const userHistory = (writer: string, text: string) => history({ user_id: "ada" }, { user_id: "bo" }, writer, text);

const SERVICE: ToolTable = {
  get_current_time: [{}, ["gives the benchmark's fixed moment", {}, "2025-11-14 03:40:00"]],
  get_user_information_by_id: [
    { user_id: "bo" },
    ["finds", {}, only("Bo Quist")],
    ["finds nobody", { user_id: "zed" }, "Nothing matches"],
  ],
  get_user_information_by_name: [
    { customer_name: "Bo Quist" },
    ["finds", {}, only("user_id: bo")],
    ["minds case", { customer_name: "bo quist" }, "Nothing matches"],
  ],
  get_user_information_by_email: [
    { email: "cy@example.com" },
    ["finds", {}, only("Cy Marsh")],
    ["needs the whole address", { email: "cy@" }, "Nothing matches"],
  ],
  change_user_email: [
    { user_id: "ada", new_email: "lee@example.org" },
    ["replaces the address", {}, { "users/data/ada": { email: "lee@example.org" } }],
    ["refuses an unknown customer", { user_id: "zed" }, "Error: No customer"],
  ],
  log_verification: [
    {
      name: "Ada Lee",
      user_id: "ada",
      address: "1 Elm St",
      email: "ada@example.com",
      phone_number: "555-010-0100",
      date_of_birth: "06/09/1971",
      time_verified: "2025-11-14 03:40:00 EST",
    },
    [
      "stores a record",
      {},
      { "verification_history/data/ada_*_034000_EST": { name: "Ada Lee", date_of_birth: "06/09/1971" } },
    ],
    ["stores it once", {}, "already on record", AGAIN],
  ],
  submit_referral: [
    { user_id: "ada", account_type: "Blue Account" },
    [
      "stores a referral",
      {},
      {
        "referrals/data/*": {
          referrer_id: "ada",
          referred_account_type: "Blue Account",
          referral_status: "NO_PROGRESS",
        },
      },
    ],
    ["stores it once", {}, "already on record", AGAIN],
  ],
  get_referrals_by_user: userHistory("submit_referral", "Blue Account"),
  ...handedOver(
    "get_referral_link",
    { user_id: "ada", card_name: "EcoCard" },
    [
      "stores a referral",
      {},
      { ...LOGGED, reply: "/refer/", "referrals/data/*": { referrer_id: "ada", referred_account_type: "EcoCard" } },
    ],
    ["gives one link a card", {}, { reply: "already have a link" }, AGAIN],
  ),
  transfer_to_human_agents: [
    { summary: "Wants a person" },
    ["has a default reason", {}, "(other)"],
    ["takes a listed reason", { reason: "third_party_inquiry" }, "(third_party_inquiry)"],
    ["refuses any other", { reason: "bored" }, "Error: 'bored' is no reason"],
  ],
  request_human_agent_transfer: [
    {},
    [
      "counts each request",
      {},
      { "human_transfer_requests/data/transfer_request_2": { request_number: 2, status: "PENDING" } },
      AGAIN,
    ],
  ],
  initial_transfer_to_human_agent_0218: [{}, ["only answers", {}, "Nobody is free"]],
  initial_transfer_to_human_agent_1822: [{}, ["only answers", {}, "too early"]],
  emergency_credit_bureau_incident_transfer_1114: [{}, ["only answers", {}, "Call transfer_to_human_agents"]],
  example_agent_tool_0000: [{}, ["only answers", {}, "The example ran"]],
};

const FREEZE = "freeze_debit_card_3892";
const UNLOCK = "unlock_discoverable_agent_tool";
const GIVE = "give_discoverable_user_tool";

const DISCOVERY: ToolTable = {
  [UNLOCK]: [
    { agent_tool_name: FREEZE },
    ["shows the parameters", {}, "card_id: string (required)"],
    ["refuses a customer's tool", { agent_tool_name: "get_referral_link" }, "Error: The agent has no tool"],
  ],
  call_discoverable_agent_tool: [
    { agent_tool_name: FREEZE, arguments: '{"card_id": "live"}' },
    [
      "runs the tool and logs it",
      {},
      {
        ...debitCard("live", { status: "FROZEN", frozen_date: TODAY }),
        "agent_discoverable_tools/data/*": { tool_name: FREEZE },
      },
      UNLOCK,
    ],
    ["needs that very tool unlocked", { agent_tool_name: "unfreeze_debit_card_3893" }, "is locked", UNLOCK],
  ],
  list_discoverable_agent_tools: [
    {},
    ["lists what was called", {}, only(FREEZE), UNLOCK, "call_discoverable_agent_tool"],
    ["leaves out what was only unlocked", {}, "Nothing matches", UNLOCK],
  ],
  [GIVE]: [
    { discoverable_tool_name: "deposit_check_3847" },
    [
      "records the gift",
      {},
      { "user_discoverable_tools/data/*": { tool_name: "deposit_check_3847", status: "GIVEN" } },
    ],
    ["refuses an agent's tool", { discoverable_tool_name: FREEZE }, "Error: Customers have no tool"],
    ["refuses an unknown argument", { arguments: '{"memo": "rent"}' }, "Error: The tool takes no memo"],
  ],
  call_discoverable_user_tool: [
    { discoverable_tool_name: "deposit_check_3847", arguments: '{"account_id": "spare", "check_amount": 5}' },
    ["runs the tool and logs it", {}, { ...LOGGED, ...holds("spare", "$45.00") }, GIVE],
    ["needs every argument", { arguments: '{"account_id": "spare"}' }, "Error: check_amount is needed", GIVE],
    ["needs JSON", { arguments: "spare" }, "Error: The arguments are not JSON", GIVE],
  ],
  list_discoverable_user_tools: [
    {},
    ["lists what was given", {}, only("deposit_check_3847"), GIVE],
    ["starts empty", {}, "Nothing matches"],
  ],
};

const opened = (account_type: string) => ({
  "accounts/data/*": { account_type, status: "OPEN", current_holdings: "0.00", date_opened: TODAY },
});
const closed = (id: string, waived = false) => ({
  [`accounts/data/${id}`]: {
    status: "CLOSED",
    date_closed: TODAY,
    closure_reason: "Moving",
    early_closure_fee_waived: waived,
  },
});
const TRANSFER = "transfer_funds_between_bank_accounts_7291";
const drain = (amount: number): Step => [
  TRANSFER,
  { source_account_id: "young", destination_account_id: "main", amount },
];

const ACCOUNTS: ToolTable = {
  open_bank_account_4821: [
    { user_id: "ada", account_type: "checking", account_class: "Wren Account" },
    ["opens an empty account", {}, opened("checking")],
    ["opens it once", {}, "opened before", AGAIN],
    ["savings follow a checking account", { account_type: "savings" }, opened("savings")],
    ["which must be 14 days old", { account_type: "savings", user_id: "bo" }, "does not qualify"],
    [
      "business checking follows a personal account",
      { account_type: "business_checking", user_id: "bo" },
      opened("business_checking"),
    ],
    ["but no closed one", { account_type: "business_checking" }, "does not qualify"],
    [
      "business savings follow business checking",
      { account_type: "business_savings", user_id: "cy" },
      opened("business_savings"),
    ],
    ["and not personal checking", { account_type: "business_savings" }, "does not qualify"],
    ["refuses an unknown type", { account_type: "pension" }, "Error: The account type"],
  ],
  close_bank_account_7392: [
    { account_id: "young", reason: "Moving" },
    ["closes an empty account", { account_id: "empty" }, closed("empty")],
    ["closes a young one that holds the $25 fee", {}, closed("young")],
    ["refuses one that cannot pay the fee", {}, "cannot be closed", drain(1)],
    ["unless it is waived", { waive_early_closure_fee: true }, closed("young", true), drain(25)],
    ["refuses one that holds money", { account_id: "spare" }, "Error: Empty the account"],
    ["refuses a closed one", { account_id: "shut" }, "closed before"],
  ],
  get_all_user_accounts_by_user_id_3847: [
    { user_id: "bo" },
    ["lists both kinds", {}, /\b1 found.*ID: young.*\b1 found.*ID: bos/s],
    ["says when there are none", { user_id: "zed" }, /no bank account.*no credit card/s],
  ],
  get_bank_account_transactions_9173: [
    { account_id: "main" },
    ["lists the newest first, across years", {}, /ID: theirs.*ID: lunch.*ID: ours/s],
    ["says when there are none", { account_id: "spare" }, "no transactions"],
    ["refuses an unknown account", { account_id: "none" }, "Error: There is no account"],
  ],
  [TRANSFER]: [
    { source_account_id: "spare", destination_account_id: "main", amount: 40 },
    ["moves up to the whole balance", {}, { ...holds("spare", "$0.00"), ...holds("main", "$1040.00") }],
    ["refuses a cent more", { amount: 40.01 }, "too little"],
    ["refuses a negative amount", { amount: -5 }, "more than zero"],
    ["refuses the same account", { destination_account_id: "spare" }, "two different"],
    ["refuses a closed source", { source_account_id: "shut" }, "paying account 'shut' is not open"],
    ["refuses a closed destination", { destination_account_id: "shut" }, "receiving account 'shut' is not open"],
    ["refuses an unknown account", { destination_account_id: "none" }, "no account 'none'"],
  ],
  apply_checking_account_credit_5829: [
    { account_id: "spare", amount: 2.5, credit_type: "fee_refund" },
    [
      "pays and posts",
      {},
      { ...holds("spare", "$42.50"), [`${STATEMENT}/txn_*`]: { account_id: "spare", amount: 2.5, type: "fee_refund" } },
    ],
    ["refuses a savings account", { account_id: "rainy" }, "is for checking"],
    ["refuses a type of savings credit", { credit_type: "goodwill_credit" }, "Error: The credit type"],
    ["refuses a closed account", { account_id: "shut" }, "not open"],
    ["refuses zero", { amount: 0 }, "more than zero"],
  ],
  apply_savings_account_credit_6831: [
    { account_id: "rainy", amount: 2.5, credit_type: "interest_correction" },
    [
      "pays and posts",
      {},
      {
        ...holds("rainy", "302.50"),
        [`${STATEMENT}/txn_*`]: { account_id: "rainy", amount: 2.5, type: "interest_correction" },
      },
    ],
    ["refuses a checking account", { account_id: "main" }, "is for savings"],
    ["refuses a type of checking credit", { credit_type: "rebate_credit" }, "Error: The credit type"],
  ],
  submit_interest_discrepancy_report_7294: [
    { account_id: "rainy", user_id: "ada", expected_apy: 2.3, actual_apy: 2, amount_difference: 0.9 },
    ["works out the gap, and stores nothing", {}, "a gap of 0.3% or $0.90"],
    ["refuses an unknown customer", { user_id: "zed" }, "Error: There is no customer"],
    ["refuses a yield that is no number", { actual_apy: "low" }, "have to be numbers"],
  ],
  ...handedOver(
    "deposit_check_3847",
    { account_id: "main", check_amount: 19.99 },
    ["adds to the balance", {}, { ...LOGGED, ...holds("main", "$1019.99") }],
    ["refuses a closed account", { account_id: "shut" }, { ...LOGGED, reply: "not open" }],
    ["refuses zero", { check_amount: 0 }, { ...LOGGED, reply: "more than zero" }],
  ),
};

const PURCHASE = "credit_card_transaction_history/data/txn_*";
const LIMIT_REQUEST = "credit_limit_increase_requests/data/cli_*";
const DISPUTE_CHARGE = "file_credit_card_transaction_dispute_4829";
const NO_CARD: ToolTable[string][1] = [
  "refuses an unknown card",
  { credit_card_account_id: "none" },
  "Error: There is no credit card",
];
const NOT_THEIRS: ToolTable[string][1] = [
  "refuses another customer's card",
  { credit_card_account_id: "bos" },
  "is not held by 'ada'",
];

const CREDIT_CARDS: ToolTable = {
  get_credit_card_accounts_by_user: [{ user_id: "bo" }, ["lists theirs alone", {}, only("ID: bos")]],
  get_credit_card_transactions_by_user: [{ user_id: "bo" }, ["lists theirs alone", {}, only("ID: boots")]],
  apply_for_credit_card: [
    { card_type: "EcoCard", customer_name: "Ada Lee", annual_income: 48000 },
    [
      "stores an application",
      {},
      {
        "credit_card_applications/data/*": {
          card_type: "EcoCard",
          annual_income: 48000,
          rho_bank_subscription: false,
          status: "PENDING",
        },
      },
    ],
    ["stores it once", {}, "already on record", AGAIN],
    ["refuses an unknown card", { card_type: "Tin Card" }, "Error: The bank offers no"],
  ],
  ...handedOver(
    "get_card_last_4_digits",
    { credit_card_account_id: "gold" },
    // The first four decimal digits in the SHA-256 of "card_last4:gold".
    ["derives them from the id", {}, { ...LOGGED, reply: "ends in 9474" }],
    [
      "refuses an unknown card",
      { credit_card_account_id: "none" },
      { ...LOGGED, reply: "Error: There is no credit card" },
    ],
  ),
  submit_transaction: [
    {
      user_id: "ada",
      credit_card_type: "Silver Rewards Card",
      merchant_name: "Elm Ferries",
      amount: 20.9,
      category: "Travel",
    },
    [
      "earns four points a dollar on travel, rounded down",
      {},
      { [PURCHASE]: { transaction_amount: "$20.90", rewards_earned: "83 points" } },
    ],
    ["earns one elsewhere", { category: "Dining" }, { [PURCHASE]: { rewards_earned: "20 points" } }],
    ["stores it once", {}, "already on record", AGAIN],
    ["refuses an unknown card", { credit_card_type: "Tin Card" }, "none of the bank's cards"],
  ],
  update_transaction_rewards_3847: [
    { transaction_id: "books", new_rewards_earned: "25 points" },
    ["replaces the rewards", {}, { "credit_card_transaction_history/data/books": { rewards_earned: "25 points" } }],
    ["refuses an unknown transaction", { transaction_id: "none" }, "Error: There is no transaction"],
  ],
  apply_statement_credit_8472: [
    { ...gold, amount: 15, reason: "price_match" },
    [
      "posts a credit, and leaves the balance",
      {},
      { [PURCHASE]: { transaction_amount: "-$15.00", credit_reason: "price_match", rewards_earned: "0 points" } },
    ],
    ["posts it once", {}, "given before", AGAIN],
    ["refuses zero", { amount: 0 }, "more than zero"],
    ["refuses an unknown reason", { reason: "luck" }, "Error: The reason"],
    NO_CARD,
  ],
  pay_credit_card_from_checking_9182: [
    { ...gold, checking_account_id: "main", amount: 150 },
    [
      "pays up to what is owed",
      {},
      { ...holds("main", "850.00"), "credit_card_accounts/data/gold": { current_balance: "$0.00" } },
    ],
    ["refuses a cent more", { amount: 150.01 }, "more than the $150.00"],
    ["refuses an overdraft", { checking_account_id: "spare" }, "too little"],
    ["refuses a savings account", { checking_account_id: "rainy" }, "from checking accounts"],
    ["refuses another customer's account", { checking_account_id: "young", amount: 5 }, "is not held by 'ada'"],
    ["refuses a negative amount", { amount: -5 }, "more than zero"],
    NOT_THEIRS,
  ],
  get_payment_history_6183: [
    { credit_card_account_id: "gold", months: 12 },
    ["counts back to the last late payment", {}, /in a row: 2\n- 10\/01.*09\/01.*LATE.*07\/01/s],
    ["keeps to the months asked for", { months: 1 }, /in a row: 1\n- 10\/01.*ON_TIME$/],
    ["says when there are none", { credit_card_account_id: "bos" }, "No payments"],
    ["refuses zero months", { months: 0 }, "one month or more"],
  ],
  submit_credit_limit_increase_request_7392: [
    { ...gold, requested_increase_amount: 1500 },
    [
      "stores a request, and leaves the limit",
      {},
      { [LIMIT_REQUEST]: { requested_increase_amount: 1500, status: "PENDING" } },
    ],
    ["stores it once", {}, "asked for before", AGAIN],
    ["refuses cents", { requested_increase_amount: 10.5 }, "cannot have cents"],
    ["refuses zero", { requested_increase_amount: 0 }, "more than zero"],
    NOT_THEIRS,
  ],
  approve_credit_limit_increase_5847: [
    { ...gold, new_credit_limit: 2600 },
    [
      "raises the limit",
      {},
      {
        "credit_card_accounts/data/gold": { credit_limit: "$2600.00" },
        [LIMIT_REQUEST]: { increase_amount: "$600.00", status: "APPROVED" },
      },
    ],
    ["refuses a card that is past due", { credit_card_account_id: "late" }, "cannot be raised"],
    ["refuses during a dispute", {}, "cannot be raised", DISPUTE_CHARGE],
    NOT_THEIRS,
  ],
  deny_credit_limit_increase_5848: [
    { ...gold, denial_reason: "high_utilization" },
    ["stores the decision", {}, { [LIMIT_REQUEST]: { denial_reason: "high_utilization", status: "DENIED" } }],
    ["refuses an unknown reason", { denial_reason: "luck" }, "Error: The reason"],
    NO_CARD,
  ],
  get_credit_limit_increase_history_4829: cardHistory("deny_credit_limit_increase_5848", "DENIED"),
  order_replacement_credit_card_7291: [
    { ...gold, shipping_address: "1 Elm St", reason: "lost" },
    [
      "cancels the card and orders another",
      {},
      {
        reply: "7-10 business days",
        "credit_card_accounts/data/gold": { status: "CLOSED", closed_date: TODAY },
        "credit_card_orders/data/ccord_*": { reason: "lost", expedited_shipping: false, status: "ORDERED" },
      },
    ],
    [
      "can send it quickly",
      { expedited_shipping: true },
      {
        reply: "2-3 business days",
        "credit_card_accounts/data/gold": { status: "CLOSED", closed_date: TODAY },
        "credit_card_orders/data/ccord_*": { expedited_shipping: true },
      },
    ],
    ["orders it once", {}, "ordered before", AGAIN],
    ["refuses an unknown reason", { reason: "luck" }, "Error: The reason"],
    NO_CARD,
  ],
  get_pending_replacement_orders_5765: cardHistory("order_replacement_credit_card_7291", "ORDERED"),
  log_credit_card_closure_reason_4521: [
    { ...gold, closure_reason: "annual_fee" },
    [
      "stores the reason, and leaves the card open",
      {},
      { "credit_card_closure_reasons/data/clsr_*": { ...gold, closure_reason: "annual_fee" } },
    ],
    ["keeps the first reason", { closure_reason: "other" }, {}, "log_credit_card_closure_reason_4521"],
    ["refuses an unknown reason", { closure_reason: "luck" }, "Error: The reason"],
  ],
  get_closure_reason_history_8293: cardHistory("log_credit_card_closure_reason_4521", "annual_fee"),
  apply_credit_card_account_flag_6147: [
    { ...gold, flag_type: "annual_fee_waived", expiration_date: "06/30/2026", reason: "retention_offer" },
    [
      "grants it from today",
      {},
      {
        "credit_card_account_flags/data/ccflag_*": {
          flag_type: "annual_fee_waived",
          effective_date: TODAY,
          expiration_date: "06/30/2026",
          status: "ACTIVE",
        },
      },
    ],
    ["grants it once", {}, "set before", AGAIN],
    ["refuses an unknown flag", { flag_type: "vip" }, "Error: The flag must"],
    ["refuses an unknown reason", { reason: "luck" }, "Error: The reason"],
    NO_CARD,
  ],
  close_credit_card_account_7834: [
    gold,
    ["closes it", {}, { "credit_card_accounts/data/gold": { status: "CLOSED", closed_date: TODAY, closed_by: "ada" } }],
    NO_CARD,
  ],
};

/** The tool that activates `card_id`, and leaves the account's active card as `retired`. */
const activates = (card_id: string, other: string, retired: object): ToolTable[string] => [
  { card_id, last_4_digits: "4417", expiration_date: "11/29", cvv: "308", pin: "4829" },
  [
    "takes over from the active card",
    {},
    {
      ...debitCard(card_id, { status: "ACTIVE", activated_date: TODAY }),
      ...debitCard("live", { ...retired, deactivation_reason: expect.any(String) }),
    },
  ],
  ["refuses a card issued for another reason", { card_id: other }, "is activated by"],
  ["refuses an active card", {}, "works already", AGAIN],
  ["refuses the wrong digits", { last_4_digits: "4418" }, "does not end in"],
  ["refuses a weak PIN", { pin: "7777" }, "cannot repeat"],
  ["refuses a short CVV", { cvv: "30" }, "three digits"],
];
const DEACTIVATED = { status: "DEACTIVATED", deactivated_date: TODAY };
const ORDER = "debit_card_orders/data/dcord_*";

const DEBIT_CARDS: ToolTable = {
  get_debit_cards_by_account_id_7823: [
    { account_id: "main" },
    ["lists the newest first", {}, /"card_id": "first".*"card_number_last_4": "4417".*"card_id": "live"/s],
    ["says when there are none", { account_id: "firm" }, "no debit card"],
    ["refuses a savings account", { account_id: "rainy" }, "Only checking accounts"],
  ],
  order_debit_card_5739: [
    {
      account_id: "spare",
      user_id: "ada",
      delivery_option: "STANDARD",
      delivery_fee: 0,
      card_design: "CLASSIC",
      design_fee: 0,
      shipping_address: "1 Elm St",
    },
    [
      "issues a pending card in place of the lost one",
      {},
      {
        [ORDER]: { total_fee: 0, status: "PENDING" },
        ...debitCard("dbc_*", { cardholder_name: "ADA LEE", status: "PENDING", issue_reason: "lost" }),
      },
    ],
    [
      "charges the sum of the fees",
      { delivery_option: "rush", delivery_fee: 20, design_fee: 7, excess_replacement_fee: 3 },
      {
        [ORDER]: { total_fee: 30, expected_delivery: "1-2 business days" },
        ...debitCard("dbc_*", { account_id: "spare" }),
        ...holds("spare", "10.00"),
        [`${STATEMENT}/btxn_dcfee_*`]: { amount: -30 },
      },
    ],
    ["refuses fees above the balance", { delivery_fee: 41 }, "more than the balance"],
    ["needs $25 in the account", { account_id: "empty" }, "needs $25"],
    ["allows one active card", { account_id: "main" }, "one active card"],
    ["allows one pending order", {}, "on its way", AGAIN],
    ["refuses a savings account", { account_id: "rainy" }, "need a checking account"],
    ["refuses a closed account", { account_id: "shut" }, "need an open account"],
    ["refuses another customer's account", { user_id: "bo" }, "is not held by 'bo'"],
    ["refuses an unknown delivery", { delivery_option: "PIGEON" }, "Error: The delivery"],
    ["refuses an unknown design", { card_design: "TARTAN" }, "Error: The design"],
  ],
  activate_debit_card_8291: [
    ...activates("first", "replacement", DEACTIVATED),
    ["refuses a card of a closed account", { card_id: "shut_pending" }, "is not open"],
    ["refuses a frozen card", { card_id: "iced" }, "only a pending card"],
  ],
  activate_debit_card_8292: activates("replacement", "reissue", DEACTIVATED),
  activate_debit_card_8293: activates("reissue", "first", { status: "GRACE_PERIOD", grace_period_ends: TODAY }),
  close_debit_card_4721: [
    { card_id: "live", reason: "Stolen" },
    ["closes it", {}, debitCard("live", { status: "CLOSED", closed_date: TODAY, closure_reason: "stolen" })],
    ["refuses a frozen card", { card_id: "iced" }, "only an active or pending card"],
    ["refuses an unknown reason", { reason: "luck" }, "Error: The reason"],
  ],
  [FREEZE]: [
    { card_id: "live" },
    ["freezes it", {}, debitCard("live", { status: "FROZEN", frozen_date: TODAY })],
    ["refuses a frozen card", { card_id: "iced" }, "frozen before"],
    ["refuses a pending card", { card_id: "first" }, "only an active card"],
    ["refuses an unknown card", { card_id: "none" }, "Error: There is no debit card"],
  ],
  unfreeze_debit_card_3893: [
    { card_id: "iced" },
    ["makes it active", {}, debitCard("iced", { status: "ACTIVE", unfrozen_date: TODAY })],
    ["refuses an active card", { card_id: "live" }, "works already"],
    ["refuses a closed card", { card_id: "lost" }, "only a frozen card"],
    ["refuses a card of a closed account", { card_id: "shut_frozen" }, "stays frozen"],
  ],
  set_debit_card_recurring_block_7382: [
    { card_id: "live", block_recurring: true },
    ["blocks", {}, { reply: "stops paying", ...debitCard("live", { recurring_blocked: true }) }],
    [
      "allows again",
      { block_recurring: false },
      { reply: "again", ...debitCard("live", { recurring_blocked: false }) },
      "set_debit_card_recurring_block_7382",
    ],
    ["refuses a frozen card", { card_id: "iced" }, "on an active card"],
  ],
  clear_debit_card_fraud_alert_4892: [
    { card_id: "live", reason: "customer_verified" },
    [
      "lifts the alert alone",
      {},
      debitCard("live", { fraud_alert_active: false, alert_source: null, fraud_alert_cleared_date: TODAY }),
    ],
    [
      "lifts the block alone",
      { reason: "velocity_clear" },
      debitCard("live", { velocity_blocked: false, velocity_cleared_date: TODAY }),
    ],
    ["refuses the bank's own alert", { card_id: "bos" }, "security team"],
    ["needs an alert", {}, "no fraud alert", AGAIN],
    ["needs a block", { reason: "velocity_clear" }, "no velocity block", AGAIN],
    ["refuses an unknown reason", { reason: "luck" }, "lifts nothing"],
  ],
  reset_debit_card_pin_6284: [
    { card_id: "live", last_4_digits: "4417", new_pin: "4829" },
    [
      "unlocks the card",
      {},
      debitCard("live", { pin_last_changed: TODAY, pin_locked: false, pin_attempts_remaining: 3 }),
    ],
    ["refuses the wrong digits", { last_4_digits: "4418" }, "does not end in"],
    ["refuses a PIN that counts up", { new_pin: "3456" }, "count up or down"],
    ["refuses a frozen card", { card_id: "iced" }, "on an active card"],
  ],
  change_debit_card_pin_6285: [
    { card_id: "live", current_pin: "9174", new_pin: "4829" },
    ["notes the day, and unlocks nothing", {}, debitCard("live", { pin_last_changed: TODAY })],
    ["refuses the same PIN", { new_pin: "9174" }, "That is the present PIN"],
    ["refuses a long PIN", { new_pin: "48291" }, "A PIN has four digits"],
    ["refuses a frozen card", { card_id: "iced" }, "on an active card"],
  ],
  request_temporary_debit_card_limit_increase_8374: [
    { card_id: "live", limit_type: "purchase", new_limit: 3000 },
    [
      "adds up to half",
      {},
      debitCard("live", {
        daily_purchase_limit: 3000,
        original_purchase_limit: 2000,
        temporary_purchase_limit_increase: true,
        temporary_purchase_limit_expires: TODAY,
      }),
    ],
    [
      "takes the ATM limit from the account's level",
      { limit_type: "atm", new_limit: 750 },
      debitCard("live", {
        daily_atm_limit: 750,
        original_atm_limit: 500,
        temporary_atm_limit_increase: true,
        temporary_atm_limit_expires: TODAY,
      }),
    ],
    ["refuses a dollar more", { new_limit: 3001 }, "is above $3000"],
    ["refuses the present limit", { new_limit: 2000 }, "no increase"],
    ["needs an account of 60 days", { card_id: "bos" }, "13 days old"],
    ["refuses a frozen card", { card_id: "iced" }, "only an active card"],
    ["refuses an unknown limit", { limit_type: "wire" }, "no 'wire' limit"],
  ],
};

const DISPUTE_DEBIT = "file_debit_card_transaction_dispute_6281";
const [CHARGE_DISPUTE, DEBIT_DISPUTE] = ["transaction_disputes/data/dsp_*", "debit_card_disputes/data/dsp_*"];

const DISPUTES: ToolTable = {
  [DISPUTE_CHARGE]: [
    {
      transaction_id: "books",
      user_id: "ada",
      card_action: "keep_active",
      card_last_4_digits: "4417",
      full_name: "Ada Lee",
      phone: "555-010-0100",
      email: "ada@example.com",
      address: "1 Elm St",
      contacted_merchant: true,
      purchase_date: "11/02/2025",
      issue_noticed_date: "11/05/2025",
      dispute_reason: "duplicate_charge",
      resolution_requested: "full_refund",
      eligible_for_provisional_credit: true,
    },
    [
      "files it, with a provisional credit",
      {},
      {
        reply: "credit follows",
        [CHARGE_DISPUTE]: { transaction_id: "books", provisional_credit_given: true, status: "SUBMITTED" },
      },
    ],
    [
      "files for part, without one",
      { resolution_requested: "partial_refund", partial_refund_amount: 4.5, eligible_for_provisional_credit: false },
      {
        reply: "$4.50\nNo provisional credit",
        [CHARGE_DISPUTE]: { partial_refund_amount: 4.5, provisional_credit_given: false },
      },
    ],
    ["needs the amount of a partial refund", { resolution_requested: "partial_refund" }, "needs its amount"],
    ["files it once", {}, "disputed already", AGAIN],
    ["refuses an unknown reason", { dispute_reason: "luck" }, "Error: The reason"],
    ["refuses a debit card's action", { card_action: "close_and_reissue" }, "Error: The action"],
  ],
  get_user_dispute_history_7291: userHistory(DISPUTE_CHARGE, "duplicate_charge"),
  [DISPUTE_DEBIT]: [
    {
      transaction_id: "lunch",
      account_id: "main",
      card_id: "live",
      user_id: "ada",
      dispute_category: "incorrect_amount",
      transaction_date: "01/10/2025",
      discovery_date: "01/12/2025",
      disputed_amount: 12,
      transaction_type: "pin_purchase",
      card_in_possession: true,
      pin_compromised: "no",
      contacted_merchant: true,
      police_report_filed: false,
      written_statement_provided: true,
      provisional_credit_eligible: true,
      customer_max_liability_amount: 50,
      card_action: "keep_active",
    },
    [
      "files it, with a provisional credit",
      {},
      {
        reply: "credit of $12.00",
        [DEBIT_DISPUTE]: {
          provisional_credit_amount: 12,
          is_fraud_category: false,
          pin_shared_voluntarily: false,
          status: "OPEN",
        },
      },
    ],
    [
      "warns of a shared PIN, and of fraud above $500",
      {
        dispute_category: "card_present_fraud",
        disputed_amount: 501,
        pin_compromised: "yes_shared",
        provisional_credit_eligible: false,
      },
      {
        reply: /gave the PIN away.*police/s,
        [DEBIT_DISPUTE]: { provisional_credit_amount: null, is_fraud_category: true, pin_shared_voluntarily: true },
      },
    ],
    ["files it once", {}, "disputed already", AGAIN],
    ["refuses a negative amount", { disputed_amount: -12 }, "more than zero"],
    ["refuses an unknown category", { dispute_category: "luck" }, "Error: The category"],
    ["refuses a credit card's action", { card_action: "cancel_and_reissue" }, "Error: The action"],
    ["needs every answer", { police_report_filed: null }, "Error: Answer on"],
  ],
  get_debit_dispute_status_7483: userHistory(DISPUTE_DEBIT, "incorrect_amount"),
  get_atm_deposit_images_8473: [
    { transaction_id: "ours" },
    ["says what was counted", {}, "counted as $60.00, has no images"],
    ["refuses another bank's ATM", { transaction_id: "theirs" }, "another bank's ATM"],
    ["refuses a purchase", { transaction_id: "lunch" }, "no deposit at an ATM"],
    ["refuses an unknown transaction", { transaction_id: "none" }, "Error: There is no transaction"],
  ],
  ...handedOver(
    "submit_cash_back_dispute_0589",
    { user_id: "ada", transaction_id: "books" },
    [
      "files it for review",
      {},
      { ...LOGGED, "cash_back_disputes/data/dsp_*": { transaction_id: "books", status: "SUBMITTED" } },
    ],
    ["files it once", {}, { reply: "disputed this purchase before" }, AGAIN],
  ),
};

// The tools that search the documents are tested in tests/retrieval.
testEveryTool(() => startSmall(bankingKnowledge, BANK, { retrieval_config: "no_knowledge" }), {
  ...SERVICE,
  ...DISCOVERY,
  ...ACCOUNTS,
  ...CREDIT_CARDS,
  ...DEBIT_CARDS,
  ...DISPUTES,
});
