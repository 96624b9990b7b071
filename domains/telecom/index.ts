import { type Domain, defineDomain, fileText, hasFixedScenario, type Task } from "../../src/core/index.ts";
import { transferToHumanAgents } from "../shared/transfer.ts";
import { getDataUsage, refuelData } from "./carrier/allowance.ts";
import { billTools } from "./carrier/bills.ts";
import { roamingTools, suspensionTools } from "./carrier/lines.ts";
import { lookupTools } from "./carrier/lookups.ts";
import { billById, customerByPhone, firstBill, lineByPhone, planById } from "./carrier/records.ts";
import { carrierAssertions, carrierSetUp } from "./carrier/scenarios.ts";
import { CarrierDb } from "./carrier/state.ts";
import type { TelecomContext } from "./kit.ts";
import map from "./official.json" with { type: "json" };
import { apnTools } from "./phone/apn.ts";
import { appTools } from "./phone/apps.ts";
import { phoneAssertions } from "./phone/assertions.ts";
import { mobileDataTools } from "./phone/mobile-data.ts";
import { networkTools, rebootDevice, simTools } from "./phone/network.ts";
import { paymentTools } from "./phone/payments.ts";
import { phoneSetUp } from "./phone/set-up.ts";
import { Phone } from "./phone/state.ts";
import { vpnTools } from "./phone/vpn.ts";
import { wifiTools } from "./phone/wifi.ts";

const TASK_ID = /^\[(\w+)\](.+)\[PERSONA:(\w+)\]$/;

/** A task's id spells it out: `[mms_issue]airplane_mode_on|data_mode_off[PERSONA:Hard]`. */
export function facets({ id }: Task): Record<string, string> {
  const [, issue, faults, persona] = TASK_ID.exec(id) ?? [];
  return issue && faults && persona ? { issue, persona, faults: String(faults.split("|").length) } : {};
}

/**
 * Tells the phone what the carrier allows and asks for, and the carrier what the phone has paid.
 * Doing it twice changes nothing more, which is why a replay can leave out the calls that only read.
 */
export function sync({ db, userDb: { surroundings }, setting }: TelecomContext): void {
  const number = surroundings.phone_number;
  if (number === null) return;
  const line = lineByPhone(db, number, setting);
  const allowance = planById(db, line.plan_id).data_limit_gb + line.data_refueling_gb;
  surroundings.line_active = line.status === "Active";
  surroundings.roaming_allowed = line.roaming_enabled;
  surroundings.mobile_data_usage_exceeded = line.data_used_gb >= allowance;

  const request = surroundings.payment_request;
  if (request && !request.paid) return;
  if (request) billById(db, request.bill_id).status = "Paid";
  const due = firstBill(db, customerByPhone(db, number, setting), "Awaiting Payment");
  surroundings.payment_request = due ? { bill_id: due.bill_id, amount_due: due.total_due, paid: false } : null;
}

type Telecom = Domain<CarrierDb, Phone>;

/** The two domains differ only in how troubleshooting is written down: `guide`, or `soloGuide` with no user. */
function withGuide(name: string, about: string, guide: string, soloGuide = guide): Telecom {
  const sources = ["tools", "user_tools", "user_data_model"].map((file) => `domains/telecom/${file}.py`);
  return defineDomain({
    name,
    about,
    official: { folder: "telecom", sources, map },
    files: [...new Set(["main_policy.md", "main_policy_solo.md", guide, soloGuide])],
    taskSets: {
      telecom: { split: "base" },
      "telecom-workflow": { split: "base" },
      telecom_full: { split: "full" },
      telecom_small: { split: "small" },
    },
    database: { file: "db.toml", schema: CarrierDb },
    userDatabase: { file: "user_db.toml", schema: Phone },
    arguments: "as-sent",
    policy(setting) {
      const section = (tag: string, file: string): string => `<${tag}>\n${fileText(setting, file)}\n</${tag}>`;
      // As in the reference, where 2.0 fixes the scenario an agent that works alone gets the policy for a dialogue.
      const solo = setting.solo && !hasFixedScenario(setting);
      const main = section("main_policy", solo ? "main_policy_solo.md" : "main_policy.md");
      return `${main}\n${section("tech_support_policy", solo ? soloGuide : guide)}`;
    },
    tools: [
      ...lookupTools,
      ...suspensionTools,
      ...billTools,
      getDataUsage,
      ...roamingTools,
      transferToHumanAgents,
      refuelData,
    ],
    userTools: [
      ...networkTools,
      ...simTools,
      ...mobileDataTools,
      ...apnTools,
      ...wifiTools,
      ...vpnTools,
      ...appTools,
      rebootDevice,
      ...paymentTools,
    ],
    functions: [...carrierSetUp, ...carrierAssertions],
    userFunctions: [...phoneSetUp, ...phoneAssertions],
    sync,
    facets,
  });
}

export const telecom: Telecom = withGuide(
  "telecom",
  "Fixing a phone's service, data and picture messages, while the customer holds the phone",
  "tech_support_manual.md",
);

export const telecomWorkflow: Telecom = withGuide(
  "telecom-workflow",
  "The telecom tasks, with a step-by-step procedure in place of the manual",
  "tech_support_workflow.md",
  "tech_support_workflow_solo.md",
);
