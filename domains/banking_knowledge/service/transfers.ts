import { z } from "zod";
import { refusal } from "../../../src/core/index.ts";
import { isOneOf } from "../kit/arguments.ts";
import { TODAY } from "../kit/clock.ts";
import { insert } from "../kit/records.ts";
import { discoverable, text, tool } from "../kit/tool.ts";
import type { BankTool } from "../state.ts";

const REASONS = [
  "fraud_or_security_concern",
  "account_closure_request",
  "deceased_account_holder",
  "legal_or_regulatory_matter",
  "account_ownership_dispute",
  "complex_billing_dispute",
  "abusive_customer_behavior",
  "third_party_inquiry",
  "technical_system_error",
  "unconfirmed_external_communication",
  "customer_demands_after_unavailable_offer_refusal",
  "kb_search_unsuccessful_customer_requests_transfer",
  "specialized_department_required",
  "accessibility_or_special_needs",
  "customer_frustrated_demands_human",
  "supervisor_request_service_complaint",
  "customer_requests_human_no_specific_reason",
  "request_completed_customer_wants_human_followup",
  "other",
] as const;

export const transferToHumanAgents: BankTool = tool({
  name: "transfer_to_human_agents",
  description: "Hands the conversation to a person. The knowledge base says which reason fits.",
  kind: "generic",
  parameters: {
    summary: text("What the customer needs, and what has been tried."),
    reason: z.enum(REASONS).default("other").describe("Why a person is needed."),
  },
  run({ reason }, { say }) {
    if (!isOneOf(reason, REASONS))
      throw refusal`Error: '${reason}' is no reason for a transfer. Use one of ${REASONS.join(", ")}`;
    return say`A person will take over from here (${reason}).`;
  },
});

export const requestHumanAgent: BankTool = tool({
  name: "request_human_agent_transfer",
  description: "Asks to speak to a person. Every request is counted.",
  kind: "write",
  parameters: {},
  run(_args, { db, say }) {
    const request_number = Object.keys(db.human_transfer_requests.data).length + 1;
    const request_id = `transfer_request_${request_number}`;
    insert(db.human_transfer_requests, request_id, {
      request_id,
      request_number,
      requested_at: TODAY,
      status: "PENDING",
    });
    return say`Your request for a person is in, as number ${request_number}.`;
  },
});

/** Tools that only return text: three steps that come before a transfer, and the policy's example. */
export const scriptedTools: BankTool[] = [
  discoverable({
    name: "initial_transfer_to_human_agent_0218",
    description: "Makes a first attempt at a transfer, where a procedure calls for one.",
    kind: "generic",
    parameters: {},
    run: (_args, { say }) => say`Nobody is free to take the call. Tell the customer so.`,
  }),
  discoverable({
    name: "initial_transfer_to_human_agent_1822",
    description: "Checks whether a transfer is due yet, where a procedure calls for that.",
    kind: "generic",
    parameters: {},
    run: (_args, { say }) => say`It is too early for a transfer. Keep that to yourself, and go on helping.`,
  }),
  discoverable({
    name: "emergency_credit_bureau_incident_transfer_1114",
    description: "Escalates a case that arises from the credit bureau incident.",
    kind: "generic",
    parameters: {},
    run: (_args, { say }) => say`The case now has priority. Call transfer_to_human_agents next.`,
  }),
  discoverable({
    name: "example_agent_tool_0000",
    description: "Does nothing. It shows how discovery works.",
    kind: "write",
    parameters: {},
    run: (_args, { say }) => say`The example ran.`,
  }),
];
