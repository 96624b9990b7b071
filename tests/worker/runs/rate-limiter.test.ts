import { describe, expect, test } from "vitest";
import { chance } from "../../../src/core/random.ts";
import { backoffMs } from "../../../src/models/retries.ts";
import { RateLimiter } from "../../../src/worker/runs/rate-limiter.ts";

/** Sends as fast as the pace allows, on a clock of its own, and returns the times of the calls that got through. */
function drive(seconds: number, admits: (now: number, through: number[]) => boolean, lagMs = 0) {
  const pace = new RateLimiter(0, 456);
  const through: number[] = [];
  const refusals: { at: number; round: number }[] = [];
  let sent = 0;
  for (let now = 0; now < seconds * 1000; now += 2) {
    for (let turn = pace.take(now); "round" in turn; turn = pace.take(now)) {
      sent++;
      if (admits(now, through)) through.push(now);
      else refusals.push({ at: now + lagMs, round: turn.round });
    }
    while (refusals[0]?.at <= now)
      pace.throttle({ cause: "limited", round: refusals.shift().round, waitMs: 1000 }, now);
  }
  return { through, sent, pace };
}

const allowing = (limit: (now: number) => number) => (now: number, through: number[]) =>
  (through.at(-limit(now)) ?? -1000) <= now - 1000;

describe("a run's pace", () => {
  test.for([5, 50, 400].flatMap((limit) => [0, 1500].map((lag) => [limit, lag])))(
    "uses a limit of %i a second whose refusals take %i ms, and wastes few requests",
    ([limit, lag]) => {
      const { through, sent } = drive(
        200,
        allowing(() => limit),
        lag,
      );
      expect(through.length).toBeGreaterThan(0.85 * limit * 200);
      expect(sent - through.length).toBeLessThan(0.15 * through.length + 3 * 456);
    },
  );

  test("keeps to a limit when stalls bunch its calls on their way", () => {
    const arrival = (now: number) =>
      chance("stall", Math.floor(now / 400)) < 0.3 ? (Math.floor(now / 400) + 1) * 400 : now;
    const arrived: number[] = [];
    drive(200, (now) => allowing(() => 50)(arrival(now), arrived) && arrived.push(arrival(now)) > 0);
    expect(arrived.length).toBeGreaterThan(0.78 * 50 * 200);
  });

  test("speeds up when the limit is raised", () => {
    const { through } = drive(
      40,
      allowing((now) => (now < 20_000 ? 20 : 200)),
    );
    expect(through.filter((time) => time > 30_000).length).toBeGreaterThan(0.85 * 200 * 10);
  });

  test("is not worn down by stray refusals", () => {
    expect(drive(20, (now, through) => chance(now, through.length) > 0.025).pace.rate).toBeGreaterThan(400);
  });

  test.for(["limited", "spent"] as const)("holds every call for as long as the provider asks (%s)", (cause) => {
    const pace = new RateLimiter(0, 10);
    pace.throttle({ cause, round: null, waitMs: 20_000 }, 0);
    expect(pace.take(5000)).toEqual({ waitMs: 15_000 });
    expect(pace.take(20_000)).toHaveProperty("round");
    expect([pace.hasRecovered(40_000), pace.hasRecovered(60_000)]).toEqual([false, true]);
  });
});

test("backoff doubles from the delay up to a ceiling, and never undercuts Retry-After", () => {
  expect([1, 2, 3, 10].map((failures) => backoffMs(failures, 1000, 0, 0.5))).toEqual([1000, 2000, 4000, 30_000]);
  expect(backoffMs(1, 1000, 90_000, 0)).toBe(90_000);
});
