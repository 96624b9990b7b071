import { z } from "zod";
import { find, refusal, validated } from "../../src/core/index.ts";
import { userId } from "./parameters.ts";
import { userById } from "./records.ts";
import { type AirlineTool, Certificate, tool, User } from "./state.ts";

const NEW_CERTIFICATE_IDS = ["certificate_3221322", "certificate_3221323", "certificate_3221324"];

export const getUserDetails: AirlineTool = tool({
  name: "get_user_details",
  description: "Shows a customer's profile, with their payment methods and the ids of their reservations.",
  kind: "read",
  parameters: { user_id: userId },
  returns: User,
  run: ({ user_id }, { db }) => userById(db, user_id),
});

export const sendCertificate: AirlineTool = tool({
  name: "send_certificate",
  description: "Gives a customer a travel certificate. It cannot be taken back.",
  kind: "write",
  parameters: { user_id: userId, amount: z.int().describe("Its worth in dollars.") },
  run({ user_id }, { db, sent, say }) {
    const { payment_methods } = userById(db, user_id);
    const id = NEW_CERTIFICATE_IDS.find((candidate) => !find(payment_methods, candidate));
    if (!id) throw refusal`This customer can be given no more certificates`;
    payment_methods[id] = validated(Certificate, { source: "certificate", id, amount: sent.amount });
    return say`Issued ${id} to ${sent.user_id}, worth ${sent.amount}.`;
  },
});
