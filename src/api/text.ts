// Figures in words, for the service, the command line and the dashboard. It loads no schema, and so no zod.
import type { Metrics } from "./runs.ts";
import type { Quotas } from "./tenants.ts";

/** Each quota with its label, for the command line and the dashboard. */
export const QUOTAS: readonly (readonly [keyof Quotas, string])[] = [
  ["live_simulations", "Live simulations"],
  ["trials", "Trials a month"],
  ["spend", "Spend a month"],
  ["storage_bytes", "Storage"],
  ["requests_per_minute", "Requests a minute"],
];

const SIZES = ["B", "kB", "MB", "GB", "TB"];

/** An amount in its quota's unit. */
export function quotaText(name: keyof Quotas, amount: number | undefined): string {
  if (amount === undefined) return "off";
  if (name === "spend")
    return `$${amount.toLocaleString("en-US", { minimumFractionDigits: 2, maximumFractionDigits: 4 })}`;
  if (name !== "storage_bytes") return amount.toLocaleString("en-US");
  const power = Math.max(
    0,
    SIZES.findLastIndex((_, at) => amount >= 1000 ** at),
  );
  return `${Number((amount / 1000 ** power).toPrecision(3))} ${SIZES[power]}`;
}

/** A share as percentage points, to one decimal. */
export function points(share: number, signed = false): string {
  const size = Math.abs(share * 100).toFixed(1);
  if (size === "0.0") return size;
  return (share < 0 ? "-" : signed ? "+" : "") + size;
}

export function counted(amount: number, noun: string): string {
  return `${amount} ${noun}${amount === 1 ? "" : "s"}`;
}

/** A cost in words. An unknown one must never read as free, or as all that was spent. */
export function costText(
  { cost, known_cost }: Pick<Metrics, "cost" | "known_cost">,
  format: (dollars: number) => string,
): string {
  if (cost !== null) return format(cost);
  return known_cost ? `at least ${format(known_cost)}` : "unknown";
}
