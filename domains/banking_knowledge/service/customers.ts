import { refusal, str } from "../../../src/core/index.ts";
import { asText } from "../kit/arguments.ts";
import { lookUp } from "../kit/listings.ts";
import { insert, rowOf } from "../kit/records.ts";
import { text, tool, userId } from "../kit/tool.ts";
import type { BankTool } from "../state.ts";

export const getCurrentTime: BankTool = tool({
  name: "get_current_time",
  description: "Tells the date and time, as a verification record needs them.",
  kind: "read",
  parameters: {},
  run: (_args, { say }) => say`It is 2025-11-14 03:40:00 EST.`,
});

export const getUserById: BankTool = tool({
  name: "get_user_information_by_id",
  description: "Shows the customer who has an id.",
  kind: "read",
  parameters: { user_id: userId },
  run: ({ user_id }, context) => lookUp(context, "users", "user_id", user_id),
});

export const getUserByName: BankTool = tool({
  name: "get_user_information_by_name",
  description: "Shows the customers who have a name.",
  kind: "read",
  parameters: { customer_name: text("Their full name, with its capitals.") },
  run: ({ customer_name }, context) => lookUp(context, "users", "name", customer_name),
});

export const getUserByEmail: BankTool = tool({
  name: "get_user_information_by_email",
  description: "Shows the customer who has an email address.",
  kind: "read",
  parameters: { email: text("The address on their profile.") },
  run: ({ email }, context) => lookUp(context, "users", "email", email),
});

export const changeUserEmail: BankTool = tool({
  name: "change_user_email",
  description: "Replaces a customer's email address.",
  kind: "write",
  parameters: { user_id: userId, new_email: text("The address to use from now on.") },
  run({ user_id, new_email }, { db, say }) {
    const user = rowOf(db.users, user_id);
    if (!user) throw refusal`Error: No customer has the id '${user_id}'.`;
    user.email = new_email;
    return say`The email address of ${user_id} is now ${new_email}.`;
  },
});

export const logVerification: BankTool = tool({
  name: "log_verification",
  description: "Records that a customer has proved who they are.",
  kind: "write",
  parameters: {
    name: text("Their full name."),
    user_id: userId,
    address: text("Their postal address."),
    email: text("Their email address."),
    phone_number: text("Their phone number."),
    date_of_birth: text("Their date of birth, as MM/DD/YYYY."),
    time_verified: text("The time now, as get_current_time gives it."),
  },
  run(record, { db, say }) {
    const { name, user_id, time_verified } = record;
    const stamp = asText(time_verified, "replace").replaceAll(" ", "_").replace(/[:-]/g, "");
    if (!insert(db.verification_history, `${str(user_id)}_${stamp}`, record))
      throw refusal`That verification is already on record.`;
    return say`Recorded that ${name} (${user_id}) was verified at ${time_verified}.`;
  },
});
