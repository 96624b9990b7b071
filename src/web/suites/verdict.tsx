import type { ReactNode } from "react";
import type { GateVerdict } from "../../api/jobs.ts";
import { VERDICT_WORDS } from "../../suites/reports.ts";

const TONES: Record<GateVerdict, string> = { passed: "pass", failed: "fail", inconclusive: "warn" };

/** A verdict, or the status of what has none. */
export function Verdict({ verdict, status }: { verdict: GateVerdict | null | undefined; status?: string }): ReactNode {
  if (!verdict || status === "cancelled") return <span className={verdict ? "badge" : "badge info"}>{status}</span>;
  return <span className={`badge ${TONES[verdict]}`}>{VERDICT_WORDS[verdict]}</span>;
}
