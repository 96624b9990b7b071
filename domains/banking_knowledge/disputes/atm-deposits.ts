import { find, refusal, type Say } from "../../../src/core/index.ts";
import { requireArgument } from "../kit/arguments.ts";
import { cents } from "../kit/format.ts";
import { fieldOr, rowOf } from "../kit/records.ts";
import { discoverable, transactionId } from "../kit/tool.ts";
import type { BankTool } from "../state.ts";

/** The only deposits that have images. The reference keeps them in its code, not in the database. */
function scans(say: Say): Record<string, { atm: string; envelope: string; finding: string }> {
  const short = say`The envelope held $1,135.00 and the machine counted $385.00, which is $750.00 short.`;
  return {
    btxn_834027370c20: {
      atm: "ATM #3921",
      envelope: say`Check 7284 for $875.00, and $260.00 in cash.`,
      finding: short,
    },
    btxn_test_deposit_001: {
      atm: "ATM #3921",
      envelope: say`Check 4821 for $875.00, and $260.00 in cash.`,
      finding: short,
    },
    btxn_test_atm_dep_partial: {
      atm: "ATM #5847",
      envelope: say`Check 7392 for $500.00.`,
      finding: say`The machine counted it rightly.`,
    },
  };
}

export const getDepositImages: BankTool = discoverable({
  name: "get_atm_deposit_images_8473",
  description: "Shows what one of the bank's own ATMs scanned of a deposit.",
  kind: "read",
  parameters: { transaction_id: transactionId },
  run({ transaction_id: id }, { db, say }) {
    requireArgument("transaction_id", id);
    const deposit = rowOf(db.bank_account_transaction_history, id);
    if (!deposit) throw refusal`Error: There is no transaction '${id}'.`;
    if (deposit.type !== "atm_deposit") throw refusal`Error: '${id}' was no deposit at an ATM.`;
    if (!/rho-?bank/i.test(String(deposit.description)))
      throw refusal`Error: '${id}' was made at another bank's ATM. Ask its network for a chargeback.`;
    const date = fieldOr(deposit, "date", "Unknown");
    const scan = find(scans(say), id);
    if (scan) return say`Deposit ${id} at ${scan.atm} on ${date}\n${scan.envelope}\n${scan.finding}`;
    const amount = cents(Math.abs(Number(deposit.amount ?? 0)));
    return say`Deposit ${id} at ${deposit.description} on ${date}, counted as $${amount}, has no images.`;
  },
});
