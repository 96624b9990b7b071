// The carrier, its customers and the phone are invented and model-written. None of it is Sierra's data.
import { expect } from "vitest";
import { telecom } from "../../domains/telecom/index.ts";
import { startSmall } from "../support/small-world.ts";
import { AGAIN, type Step, type ToolTable, testEveryTool } from "../support/tool-table.ts";

const TODAY = "2025-02-25";

const customer = (customer_id: string, full_name: string, phone_number: string, more: object) => ({
  customer_id,
  full_name,
  phone_number,
  date_of_birth: "1971-06-09",
  email: `${customer_id}@example.com`,
  address: { street: "1 Elm St", city: "Reno", state: "NV", zip_code: "89501" },
  created_at: "2023-08-04T09:15:00",
  ...more,
});

const line = (id: number, status: string, more: object = {}) => ({
  line_id: `L${id}`,
  phone_number: `555-010-000${id}`,
  plan_id: "P1",
  status,
  ...more,
});

const bill = (bill_id: string, customer_id: string, month: string, status: string) => ({
  bill_id,
  customer_id,
  status,
  period_start: `${month}-01`,
  period_end: `${month}-28`,
  issue_date: `${month}-01`,
  due_date: `${month}-15`,
  total_due: 32.5,
});

const CARRIER = {
  plans: [{ plan_id: "P1", name: "Sparrow", data_limit_gb: 8, price_per_month: 32.5, data_refueling_price_per_gb: 3 }],
  customers: [
    customer("C1", "Ada Lee", "555-010-0100", { line_ids: ["L0", "L1", "L2"], bill_ids: ["B0", "B1"] }),
    customer("C2", "Bo Quist", "555-010-0200", { line_ids: ["L3"], bill_ids: ["B2"] }),
  ],
  // An id ends in the record's place in its list, so that `lines/1` is L1.
  lines: [
    line(0, "Active", { data_used_gb: 6.5 }),
    line(1, "Suspended", { suspension_start_date: "2025-01-07", roaming_enabled: true }),
    line(2, "Pending Activation"),
    line(3, "Active"),
  ],
  bills: [
    bill("B0", "C1", "2024-11", "Paid"),
    bill("B1", "C1", "2024-12", "Issued"),
    bill("B2", "C2", "2025-02", "Draft"),
  ],
  devices: [
    {
      device_id: "D1",
      device_type: "phone",
      model: "Pebble 2",
      is_esim_capable: true,
      activation_date: "2023-08-05T14:00:00",
    },
  ],
};

/** Ada's phone, on L0, with full 5G reception and joined to a Wi-Fi network. */
const PHONE = {
  device: {
    network_signal_strength: "excellent",
    battery_level: 61,
    wifi_enabled: true,
    wifi_connected: true,
    wifi_ssid: "Attic",
    wifi_signal_strength: "fair",
  },
  surroundings: { name: "Ada Lee", phone_number: "555-010-0000" },
};

const own = { customer_id: "C1", line_id: "L0" };
const radio = (
  network_connection_status: string,
  network_technology_connected: string,
  network_signal_strength: string,
) => ({ network_connection_status, network_technology_connected, network_signal_strength });
const OFFLINE = radio("no_service", "none", "none");
const ONLINE = radio("connected", "5G", "excellent");
const OFF_WIFI = { wifi_connected: false, wifi_ssid: null, wifi_signal_strength: "none" };
const APN = "device/active_apn_settings";

const mode = (name: string): Step => ["set_network_mode_preference", { mode: name }];
const revoke = (permission: string, app_name = "messaging"): Step => [
  "remove_app_permission",
  { app_name, permission },
];
const BARE_BROWSER = [revoke("storage", "browser"), revoke("network", "browser")];

const AGENT: ToolTable = {
  get_customer_by_phone: [
    { phone_number: "555-010-0200" },
    ["finds by contact number", {}, '"full_name": "Bo Quist"'],
    ["finds by any line's number", { phone_number: "555-010-0001" }, '"full_name": "Ada Lee"'],
    ["refuses an unknown number", { phone_number: "555-010-0999" }, "Error: No customer"],
  ],
  get_customer_by_id: [
    { customer_id: "C2" },
    ["shows the customer", {}, /"Bo Quist".*"created_at": "2023-08-04 09:15:00"/],
    ["refuses an unknown id", { customer_id: "C9" }, "Error: No customer"],
  ],
  get_customer_by_name: [
    { full_name: "bo QUIST", dob: "1971-06-09" },
    ["ignores case", {}, /^\[\{"customer_id": "C2"/],
    ["needs the birthday too", { dob: "1971-09-06" }, /^\[\]$/],
  ],
  get_details_by_id: [
    {},
    ["shows a customer", { id: "C1" }, '"full_name": "Ada Lee"'],
    ["shows a line", { id: "L1" }, '"status": "Suspended"'],
    ["shows a device", { id: "D1" }, '"activation_date": "2023-08-05 14:00:00"'],
    ["shows a bill", { id: "B1" }, '"total_due": 32.5'],
    ["shows a plan", { id: "P1" }, '"data_limit_gb": 8.0'],
    ["refuses an unknown record", { id: "D9" }, "Error: No device"],
    ["refuses an unknown kind", { id: "X1" }, "Error: No kind of record"],
  ],
  suspend_line: [
    { ...own, reason: "Away" },
    [
      "cuts the phone off from today",
      {},
      {
        reply: "$5",
        "lines/0": { status: "Suspended", suspension_start_date: TODAY },
        surroundings: { line_active: false },
      },
    ],
    ["refuses a line that is not active", { line_id: "L2" }, "Error: Only an active line"],
    ["refuses another customer's line", { line_id: "L3" }, "Error: L3 is not a line of C1"],
  ],
  resume_line: [
    own,
    ["ends a suspension", { line_id: "L1" }, { "lines/1": { status: "Active", suspension_start_date: null } }],
    ["activates a new line", { line_id: "L2" }, { "lines/2": { status: "Active" } }],
    ["refuses an active line", {}, "Error: The line is not on hold"],
  ],
  get_bills_for_customer: [
    { customer_id: "C1" },
    ["lists the newest first", {}, /"B1".*"B0"/],
    ["keeps to the limit", { limit: 1 }, /^(?!.*"B0").*"B1"/],
    ["refuses an unknown customer", { customer_id: "C9" }, "Error: No customer"],
  ],
  send_payment_request: [
    { customer_id: "C1", bill_id: "B1" },
    [
      "puts the bill on the phone",
      {},
      {
        "bills/1": { status: "Awaiting Payment" },
        "surroundings/payment_request": { bill_id: "B1", amount_due: 32.5, paid: false },
      },
    ],
    ["allows one at a time", { bill_id: "B0" }, "Error: The customer has yet to answer", "send_payment_request"],
    ["refuses another customer's bill", { bill_id: "B2" }, "Error: B2 is not a bill of C1"],
  ],
  get_data_usage: [
    own,
    // The reference writes a dictionary's numbers as text.
    [
      "sets use against allowance and top-ups",
      {},
      '"data_used_gb": "6.5", "data_limit_gb": "8.0", "data_refueling_gb": "1.5"',
      "refuel_data",
    ],
    ["refuses another customer's line", { line_id: "L3" }, "Error: L3 is not a line"],
  ],
  enable_roaming: [
    own,
    ["reaches the phone", {}, { "lines/0": { roaming_enabled: true }, surroundings: { roaming_allowed: true } }],
    ["leaves a roaming line alone", { line_id: "L1" }, "already"],
  ],
  disable_roaming: [
    own,
    ["bars the line", { line_id: "L1" }, { "lines/1": { roaming_enabled: false } }],
    ["leaves a barred line alone", {}, "already"],
  ],
  refuel_data: [
    { ...own, gb_amount: 1.5 },
    [
      "charges the draft bill at the plan's price",
      { customer_id: "C2", line_id: "L3" },
      {
        reply: "$4.50",
        "lines/3": { data_refueling_gb: 1.5 },
        "bills/2": { total_due: 37 },
        "bills/2/line_items/0": { amount: 4.5, date: TODAY, item_type: "Charge" },
      },
    ],
    [
      "opens next month's bill if there is no draft",
      {},
      {
        "lines/0": { data_refueling_gb: 1.5 },
        "bills/3": {
          customer_id: "C1",
          status: "Draft",
          total_due: 4.5,
          period_start: "2025-03-01",
          due_date: "2025-03-15",
        },
        "customers/0/bill_ids": { 2: expect.stringMatching(/^B[\da-f]{8}$/) },
      },
    ],
    ["refuses nothing as an amount", { gb_amount: 0 }, "Error: A top-up has to be more than zero"],
  ],
  transfer_to_human_agents: [{ summary: "The SIM is locked" }, ["only answers", {}, "A person will take over"]],
};

const USER: ToolTable = {
  check_status_bar: [
    {},
    ["shows reception, data, Wi-Fi and battery", {}, "[4 bars] | 5G | [data] | [Wi-Fi Attic] | [battery 61%]"],
    ["shows the saver and the VPN", {}, "[saver] | [Wi-Fi Attic] | [VPN]", "toggle_data_saver_mode", "connect_vpn"],
    ["shows a lack of service", {}, "[0 bars] | [no data]", "unseat_sim_card"],
    ["shows no radio in airplane mode", {}, ": [airplane] | [battery 61%]", "toggle_airplane_mode"],
  ],
  check_network_status: [
    {},
    ["shows both connections", {}, /Service: connected.*Generation: 5G.*Roams: No.*Its name: Attic/s],
    ["shows airplane mode", {}, /switch: ON.*no_service.*On a Wi-Fi network: No$/s, "toggle_airplane_mode"],
  ],
  check_network_mode_preference: [{}, ["shows the choice", {}, "3g_only", mode("3g_only")]],
  set_network_mode_preference: [
    {},
    [
      "joins that generation",
      { mode: "3g_only" },
      {
        device: {
          network_mode_preference: "3g_only",
          network_technology_connected: "3G",
          network_signal_strength: "fair",
        },
      },
    ],
    ["refuses an unknown mode", { mode: "6g_only" }, "There is no mode '6g_only'"],
  ],
  run_speed_test: [
    {},
    ["5G at full reception", {}, "275.00 Mbps, rated Excellent"],
    ["4G at four fifths of 55", {}, "44.00 Mbps, rated Good", mode("4g_only")],
    ["3G at half of 3", {}, "1.50 Mbps, rated Poor", mode("3g_only")],
    ["2G at a fifth of 0.25", {}, "0.05 Mbps, rated Very Poor", mode("2g_only")],
    ["the saver leaves a fifth", {}, "55.00 Mbps", "toggle_data_saver_mode"],
    ["a slow VPN leaves a tenth", {}, "27.50 Mbps", "break_vpn"],
    ["a sound VPN costs nothing", {}, "275.00 Mbps", "connect_vpn"],
    ["both together", {}, "5.50 Mbps, rated Fair", "break_vpn", "toggle_data_saver_mode"],
    ["nothing without data", {}, "No Connection", "toggle_data"],
  ],
  toggle_airplane_mode: [
    {},
    [
      "drops service, Wi-Fi and the VPN",
      {},
      { device: { airplane_mode: true, ...OFFLINE, ...OFF_WIFI, vpn_connected: false, vpn_details: null } },
      "connect_vpn",
    ],
    ["brings back service alone", {}, { device: { airplane_mode: false, ...ONLINE } }, AGAIN],
  ],
  check_sim_status: [
    {},
    ["in place", {}, "fine"],
    ["missing", {}, "no SIM", "unseat_sim_card"],
    ["locked by PIN", {}, "PIN", "lock_sim_card"],
    ["locked by PUK", {}, "PUK", ["lock_sim_card", { mode: "puk" }]],
  ],
  reseat_sim_card: [
    {},
    ["restores service", {}, { device: { sim_card_missing: false, ...ONLINE } }, "unseat_sim_card"],
    ["does not unlock a SIM", {}, "[0 bars]", "lock_sim_card"],
  ],
  toggle_data: [{}, ["turns data off", {}, { reply: "5G | [no data]", device: { data_enabled: false } }]],
  toggle_roaming: [{}, ["turns roaming on", {}, { reply: "ON", device: { roaming_enabled: true } }]],
  check_data_restriction_status: [{}, ["off", {}, "is not saving"], ["on", {}, "is saving", "toggle_data_saver_mode"]],
  toggle_data_saver_mode: [{}, ["turns the saver on", {}, { reply: "ON", device: { data_saver_mode: true } }]],
  check_apn_settings: [
    {},
    ["shows the access point and the server", {}, /internet\n.*http:/],
    ["shows a missing server", {}, "server: blank", "break_apn_mms_setting"],
  ],
  set_apn_settings: [
    { apn_settings: { mms_port: 8080 } },
    [
      "gives the rest their defaults",
      {},
      { [APN]: { apn_name: "internet", mms_port: 8080 }, device: ONLINE },
      "break_apn_settings",
    ],
    ["refuses an unknown access point", { apn_settings: { apn_name: "other" } }, /^Error: .*apn_name/s],
  ],
  reset_apn_settings: [{}, ["waits for a restart", {}, { [APN]: { reset_at_reboot: true } }, "break_apn_settings"]],
  reboot_device: [
    {},
    [
      "completes a reset",
      {},
      { [APN]: { apn_name: "internet", reset_at_reboot: false }, device: ONLINE },
      "break_apn_settings",
      "reset_apn_settings",
    ],
    ["mends no access point by itself", {}, "[0 bars]", "break_apn_settings"],
    ["finds no service on a suspended line", {}, { device: OFFLINE }, "suspend_line"],
    ["finds a resumed line", {}, { device: ONLINE }, "suspend_line", AGAIN, "resume_line"],
  ],
  check_wifi_status: [
    {},
    ["joined", {}, "'Attic', with fair"],
    ["off", {}, "is off", "toggle_wifi"],
    ["on again, which joins nothing", {}, "no network joined", "toggle_wifi", "toggle_wifi"],
  ],
  toggle_wifi: [
    {},
    ["leaves the network", {}, { device: { wifi_enabled: false, ...OFF_WIFI } }],
    ["is refused in airplane mode", {}, "locks Wi-Fi", "toggle_airplane_mode"],
  ],
  check_wifi_calling_status: [{}, ["off", {}, "OFF"], ["on", {}, "ON", "toggle_wifi_calling"]],
  toggle_wifi_calling: [{}, ["turns it on", {}, { device: { wifi_calling_enabled: true } }]],
  check_vpn_status: [{}, ["none", {}, "No VPN"], ["a slow one", {}, "'poor'", "break_vpn"]],
  connect_vpn: [
    {},
    [
      "joins a fast server",
      {},
      { device: { vpn_connected: true }, "device/vpn_details": { server_performance: "excellent" } },
    ],
    [
      "joins a slow server again",
      {},
      { device: { vpn_connected: true }, "device/vpn_details": { server_performance: "poor" } },
      "break_vpn",
      "disconnect_vpn",
    ],
    ["does nothing twice", {}, "already", AGAIN],
  ],
  disconnect_vpn: [
    {},
    ["leaves the server", {}, { device: { vpn_connected: false, vpn_details: null } }, "connect_vpn"],
    ["does nothing without one", {}, "no VPN"],
  ],
  check_installed_apps: [{}, ["lists the stock apps", {}, "messaging, browser"]],
  check_app_status: [
    { app_name: "browser" },
    ["lists what is granted", {}, /:\n +- storage\n +- network$/],
    ["says when nothing is", {}, "may use nothing", ...BARE_BROWSER],
    ["refuses an unknown app", { app_name: "chess" }, "no app 'chess'"],
  ],
  check_app_permissions: [
    { app_name: "browser" },
    ["lists what is granted", {}, "may use storage, network."],
    ["says when nothing is", {}, "may use nothing", ...BARE_BROWSER],
    ["refuses an unknown app", { app_name: "chess" }, "no app 'chess'"],
  ],
  grant_app_permission: [
    { app_name: "browser", permission: "SMS" },
    ["grants, in any case", {}, { "device/app_statuses/browser/permissions": { sms: true } }],
    ["refuses an unknown app", { app_name: "chess" }, "Not done. There is no app"],
    ["refuses an unknown permission", { permission: "camera" }, "Not done. 'camera'"],
  ],
  can_send_mms: [
    {},
    ["on a sound phone", {}, "messages go through"],
    ["on 3G", {}, "messages go through", mode("3g_only")],
    ["with only calls over Wi-Fi", {}, "messages go through", "toggle_wifi_calling"],
    ["not with messages over Wi-Fi", {}, "do not", "set_wifi_calling"],
    ["not on 2G", {}, "do not", mode("2g_only")],
    ["not without data", {}, "do not", "toggle_data"],
    ["not without a server", {}, "do not", "break_apn_mms_setting"],
    ["not without the SMS permission", {}, "do not", revoke("sms")],
    ["not without the storage permission", {}, "do not", revoke("storage")],
  ],
  check_payment_request: [{}, ["none", {}, "nothing"], ["one", {}, "B1: 32.5 USD", "send_payment_request"]],
  make_payment: [
    {},
    [
      "settles the bill",
      {},
      { "bills/1": { status: "Paid" }, surroundings: { payment_request: null } },
      "send_payment_request",
    ],
    ["needs a request", {}, "nothing to pay"],
  ],
};

/** A set-up action that puts a switch in one position, wherever it was. */
const turns = (field: string, on: boolean, ...before: Step[]): ToolTable[string] => [
  {},
  ["moves the switch", {}, { device: { [field]: on } }, ...before],
  ["leaves it there", {}, {}, ...before, AGAIN],
];

const SET_UP: ToolTable = {
  set_data_usage: [
    { ...own, data_used_gb: 8 },
    [
      "uses up the allowance on reaching it",
      {},
      { "lines/0": { data_used_gb: 8 }, surroundings: { mobile_data_usage_exceeded: true } },
    ],
  ],
  suspend_line_for_overdue_bill: [
    { ...own, new_bill_id: "B3", contract_ended: false },
    [
      "bills last month, and can end the contract",
      { contract_ended: true },
      {
        "bills/3": { bill_id: "B3", status: "Overdue", total_due: 32.5, period_start: "2025-01-01" },
        "customers/0/bill_ids": { 2: "B3" },
        "lines/0": { status: "Suspended", suspension_start_date: TODAY, contract_end_date: "2025-01-31" },
        surroundings: { line_active: false },
      },
    ],
    ["refuses a line that is not active", { line_id: "L1" }, "Error: Only an active line"],
    [
      "refuses a second debt",
      { new_bill_id: "B4" },
      "Error: The customer is behind",
      "suspend_line_for_overdue_bill",
      "resume_line",
    ],
  ],
  set_user_info: [
    { name: "Cy Lee", phone_number: "555-010-0001" },
    [
      "ties the phone to that line",
      {},
      { surroundings: { name: "Cy Lee", phone_number: "555-010-0001", line_active: false, roaming_allowed: true } },
    ],
  ],
  set_user_location: [{ abroad: true }, ["moves the owner", {}, { surroundings: { is_abroad: true } }]],
  simulate_network_search: [{}, ["notices a suspension", {}, { device: OFFLINE }, "suspend_line"]],
  turn_airplane_mode_on: [
    {},
    ["drops every connection", {}, { device: { airplane_mode: true, ...OFFLINE, ...OFF_WIFI } }],
  ],
  turn_airplane_mode_off: [
    {},
    ["restores service", {}, { device: { airplane_mode: false, ...ONLINE } }, "turn_airplane_mode_on"],
  ],
  turn_roaming_on: turns("roaming_enabled", true),
  turn_roaming_off: turns("roaming_enabled", false, "toggle_roaming"),
  turn_data_saver_mode_on: turns("data_saver_mode", true),
  turn_data_saver_mode_off: turns("data_saver_mode", false, "toggle_data_saver_mode"),
  turn_data_on: turns("data_enabled", true, "toggle_data"),
  turn_data_off: turns("data_enabled", false),
  set_wifi_calling: [
    { enabled: true, mms_over_wifi: true },
    ["sets both switches", {}, { device: { wifi_calling_enabled: true, wifi_calling_mms_over_wifi: true } }],
  ],
  unseat_sim_card: [{}, ["drops service", {}, { device: { sim_card_missing: true, ...OFFLINE } }]],
  lock_sim_card: [{ mode: "pin" }, ["drops service", {}, { device: { sim_card_status: "locked_pin", ...OFFLINE } }]],
  break_apn_settings: [{}, ["drops service", {}, { [APN]: { apn_name: "broken" }, device: OFFLINE }]],
};

/** An assertion about the phone that starts as `initially`, and that `step` reverses. */
const follows = (initially: boolean, step: Step): ToolTable[string] => [
  { expected_status: initially },
  ["holds at the start", {}, true],
  ["fails after the change", {}, false, step],
  ["holds the other way after it", { expected_status: !initially }, true, step],
];

const OVERDUE = "suspend_line_for_overdue_bill";
const PAID: Step[] = [OVERDUE, ["send_payment_request", { customer_id: "C1", bill_id: "B3" }], "make_payment"];

const ASSERTIONS: ToolTable = {
  assert_data_refueling_amount: [
    { ...own, expected_amount: 3 },
    ["adds the top-ups", {}, true, "refuel_data", "refuel_data"],
    ["fails on less", {}, false, "refuel_data"],
  ],
  assert_line_status: [
    { ...own, expected_status: "Suspended" },
    ["holds", { line_id: "L1" }, true],
    ["fails", {}, false],
  ],
  assert_overdue_bill_exists: [
    { customer_id: "C1", overdue_bill_id: "B3" },
    ["holds while it is owed", {}, true, OVERDUE],
    ["refuses a paid bill", {}, "Error: B3 is not past due", ...PAID],
    ["refuses an unknown bill", {}, "Error: The customer has no bill"],
  ],
  assert_no_overdue_bill: [
    { overdue_bill_id: "B3" },
    ["holds without the bill", {}, true],
    ["fails while it is owed", {}, false, OVERDUE],
    ["holds once it is paid", {}, true, ...PAID],
  ],
  assert_airplane_mode_status: follows(false, "toggle_airplane_mode"),
  assert_mobile_roaming_status: follows(false, "toggle_roaming"),
  assert_mobile_data_saver_mode_status: follows(false, "toggle_data_saver_mode"),
  assert_mobile_data_usage_exceeded: follows(false, "set_data_usage"),
  assert_can_send_mms: follows(true, "break_apn_mms_setting"),
  assert_mobile_data_status: [
    ...follows(true, "toggle_data"),
    ["fails with the allowance used up", {}, false, "set_data_usage"],
    ["holds after a top-up", {}, true, "set_data_usage", "refuel_data"],
    ["abroad, needs the carrier's roaming", {}, false, "set_user_location", "toggle_roaming"],
    ["abroad, needs the phone's roaming", {}, false, "set_user_location", "enable_roaming"],
    ["abroad, holds with both", {}, true, "set_user_location", "toggle_roaming", "enable_roaming"],
  ],
  assert_service_status: [
    { expected_status: "connected" },
    ["holds", {}, true],
    ["fails", {}, false, "unseat_sim_card"],
  ],
  assert_internet_speed: [
    { expected_speed: 275 },
    ["holds at that speed", {}, true],
    ["fails below it", { expected_speed: 276 }, false],
    ["takes the rating in any case", { expected_desc: "excellent" }, true],
    ["fails on another rating", { expected_desc: "good" }, false],
  ],
  assert_internet_not_excellent: [{}, ["fails on 5G", {}, false], ["holds on 4G", {}, true, mode("4g_only")]],
};

testEveryTool(() => startSmall(telecom, CARRIER, { userData: PHONE }), { ...AGENT, ...USER, ...SET_UP, ...ASSERTIONS });
