import { z } from "zod";
import { DEFAULT_TIMING } from "../core/rules.ts";
import { DEFAULT_TICK_SECONDS, ticksIn } from "./tick.ts";

const seconds = (usual: number) => z.number().positive().max(7200).default(usual);

/** The clock of a call and the caller's turn-taking, in seconds, by the names of the reference's flags. */
export const TimingSettings = z.object({
  tick_duration: z.number().min(0.02).max(1).default(DEFAULT_TICK_SECONDS),
  max_steps_seconds: seconds(DEFAULT_TIMING.max_steps_seconds),
  wait_to_respond_other: seconds(DEFAULT_TIMING.wait_to_respond_other),
  wait_to_respond_self: seconds(DEFAULT_TIMING.wait_to_respond_self),
  yield_when_interrupted: seconds(DEFAULT_TIMING.yield_when_interrupted),
  yield_when_interrupting: seconds(DEFAULT_TIMING.yield_when_interrupting),
  interruption_check_interval: seconds(DEFAULT_TIMING.interruption_check_interval),
  integration_duration: seconds(DEFAULT_TIMING.integration_duration),
  silence_annotation_threshold: seconds(DEFAULT_TIMING.silence_annotation_threshold),
});
export type TimingSettings = z.infer<typeof TimingSettings>;

/** The same, in ticks. */
export interface Timing {
  tickSeconds: number;
  maxTicks: number;
  waitForOther: number;
  waitForSelf: number;
  yieldInterrupted: number;
  yieldInterrupting: number;
  checkInterval: number;
  gap: number;
  notedSilence: number;
}

export function timingOf(settings: TimingSettings): Timing {
  const ticks = (length: number, least = 0) => Math.max(least, ticksIn(length, settings.tick_duration));
  return {
    tickSeconds: settings.tick_duration,
    maxTicks: ticks(settings.max_steps_seconds),
    waitForOther: ticks(settings.wait_to_respond_other),
    waitForSelf: ticks(settings.wait_to_respond_self),
    yieldInterrupted: ticks(settings.yield_when_interrupted, 2),
    yieldInterrupting: ticks(settings.yield_when_interrupting, 2),
    checkInterval: ticks(settings.interruption_check_interval, 1),
    gap: ticks(settings.integration_duration, 1),
    notedSilence: ticks(settings.silence_annotation_threshold, 1),
  };
}
