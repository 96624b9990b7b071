/** The carrier's current date, which is fixed. */
export const TODAY = "2025-02-25";
export const CYCLE_END = "2025-02-28";

/** The dates on a bill, which is issued on the first of its month and due two weeks later. */
export interface BillingPeriod {
  period_start: string;
  period_end: string;
  issue_date: string;
  due_date: string;
}

function period(month: string, days: number): BillingPeriod {
  const first = `${month}-01`;
  return { period_start: first, period_end: `${month}-${days}`, issue_date: first, due_date: `${month}-15` };
}

export const LAST_MONTH: BillingPeriod = period("2025-01", 31);
export const NEXT_MONTH: BillingPeriod = period("2025-03", 31);
