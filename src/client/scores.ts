import type {
  Failures,
  ForkRequest,
  ReviewList,
  ReviewRequest,
  ReviewRound,
  TrialExplanation,
} from "../api/explanations.ts";
import type { Ablation, AblationAnswer } from "../api/jobs.ts";
import type { Leaderboard, LeaderboardQuery, PublicEntry } from "../api/leaderboard.ts";
import type { Run } from "../api/runs.ts";
import type { Comparison, ComparisonQuery, RepeatRequest, Report } from "../api/scores.ts";
import { type PageQuery, route, type Transport } from "./transport.ts";

/** Reports, comparisons and the leaderboard. */
export interface Scores {
  /** A run's scores with their intervals, and all that goes into them. */
  report(id: string): Promise<Report>;
  /** Whether a run is better or worse than a baseline, task by task. */
  compare(id: string, baseline: string, query?: ComparisonQuery): Promise<Comparison>;
  /** Splits an agent's loss, from one run of each mode. Null if no task has a score in all three. */
  ablation(runIds: string[]): Promise<Ablation | null>;
  /** Starts a new run with the pins of an earlier one. */
  repeat(id: string, request?: RepeatRequest): Promise<Run>;
  leaderboard(query?: LeaderboardQuery): Promise<Leaderboard>;
  /** Replaces the public entries that runs are ranked beside. */
  setPublicEntries(entries: PublicEntry[]): Promise<void>;
}

export function scores(transport: Transport): Scores {
  return {
    report: (id) => transport.json("GET", route`/v1/runs/${id}/report`),
    compare: (id, baseline, query) => transport.json("GET", route`/v1/runs/${id}/compare/${baseline}`, { query }),
    ablation: async (ids) =>
      (await transport.json<AblationAnswer>("GET", "/v1/ablation", { query: { runs: ids.join() } })).ablation,
    repeat: (id, request = {}) => transport.json("POST", route`/v1/runs/${id}/repeat`, { json: request }),
    leaderboard: (query) => transport.json("GET", "/v1/leaderboard", { query }),
    async setPublicEntries(entries) {
      await transport.send("PUT", "/v1/leaderboard/public", { json: { entries } });
    },
  };
}

/** Why trials failed, and whether a change would have helped. */
export interface Explanations {
  /** A run's failures by cause, largest group first. */
  failures(runId: string): Promise<Failures>;
  trial(runId: string, index: number): Promise<TrialExplanation>;
  /** Has a model label every failed trial that it has not yet seen, yielding after each few. */
  review(runId: string, request?: ReviewRequest): AsyncGenerator<ReviewRound>;
  reviews(runId: string, query?: PageQuery): Promise<ReviewList>;
  fork(runId: string, index: number, request: ForkRequest): Promise<Run>;
}

export function explanations(transport: Transport): Explanations {
  return {
    async failures(runId) {
      for (;;) {
        const failures = await transport.json<Failures>("GET", route`/v1/runs/${runId}/failures`);
        if (failures.pending === 0) return failures;
      }
    },
    trial: (runId, index) => transport.json("GET", route`/v1/runs/${runId}/simulations/${index}/explanation`),
    async *review(runId, json = {}) {
      for (;;) {
        const round = await transport.json<ReviewRound>("POST", route`/v1/runs/${runId}/reviews`, { json });
        yield round;
        if (round.pending === 0) return;
      }
    },
    reviews: (runId, query) => transport.json("GET", route`/v1/runs/${runId}/reviews`, { query }),
    fork: (runId, index, json) => transport.json("POST", route`/v1/runs/${runId}/simulations/${index}/fork`, { json }),
  };
}
