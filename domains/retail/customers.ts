import { z } from "zod";
import { comparable, refusal, type Setting, soleMatch, validated } from "../../src/core/index.ts";
import { addressLines, userById, userId } from "./records.ts";
import { Address, type RetailDb, type RetailTool, tool, User } from "./state.ts";

function sameText(setting: Setting, stored: string, sent: unknown): boolean {
  if (typeof sent !== "string") throw new TypeError("Names and email addresses must be text");
  return comparable(setting, stored) === comparable(setting, sent);
}

function idOfCustomer(db: RetailDb, setting: Setting, matches: (user: User) => boolean): string {
  const [id] =
    soleMatch(
      setting,
      Object.entries(db.users).filter(([, user]) => matches(user)),
    ) ?? [];
  if (id === undefined) throw refusal`No customer matches`;
  return id;
}

export const findUserIdByEmail: RetailTool = tool({
  name: "find_user_id_by_email",
  description: "Identifies a customer from their email address.",
  kind: "read",
  parameters: { email: z.string().describe("The address on their account.") },
  run: ({ email }, { db, setting }) => idOfCustomer(db, setting, (user) => sameText(setting, user.email, email)),
});

export const findUserIdByNameZip: RetailTool = tool({
  name: "find_user_id_by_name_zip",
  description: "Identifies a customer from their name and postal code, for when an email address does not.",
  kind: "read",
  parameters: {
    first_name: z.string().describe("Their given name."),
    last_name: z.string().describe("Their family name."),
    zip: addressLines.zip,
  },
  run: ({ first_name, last_name, zip }, { db, setting }) =>
    idOfCustomer(
      db,
      setting,
      ({ name, address }) =>
        sameText(setting, name.first_name, first_name) &&
        sameText(setting, name.last_name, last_name) &&
        address.zip === zip,
    ),
});

export const getUserDetails: RetailTool = tool({
  name: "get_user_details",
  description: "Shows a customer's profile, with their payment methods and the ids of their orders.",
  kind: "read",
  parameters: { user_id: userId },
  returns: User,
  run: ({ user_id }, { db }) => userById(db, user_id),
});

export const modifyUserAddress: RetailTool = tool({
  name: "modify_user_address",
  description: "Changes the address on a customer's profile, once they have agreed. Their orders keep theirs.",
  kind: "write",
  parameters: { user_id: userId, ...addressLines },
  returns: User,
  run({ user_id, ...address }, { db }) {
    const user = userById(db, user_id);
    user.address = validated(Address, address);
    return user;
  },
});
