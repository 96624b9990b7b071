// 50 calls at once through the service, with every effect on, against a stand-in provider that times their audio.
// Usage: node bench/calls.ts [openai|gemini|xai] [calls]
import { z } from "zod";
import { currentOwner } from "../src/cli/host/lock.ts";
import { startService } from "../tests/support/service.ts";
import { geminiStandIn } from "../tests/voice/stand-ins/gemini.ts";
import { KEY, type Script } from "../tests/voice/stand-ins/line.ts";
import { realtimeStandIn } from "../tests/voice/stand-ins/realtime.ts";
import { cpuMs } from "./support/cpu.ts";
import { verdict } from "./support/verdict.ts";

const SECONDS = 30;
const TURN_MS = 6000;
const provider = z.enum(["openai", "gemini", "xai"]).default("openai").parse(process.argv[2]);
const count = z.coerce.number().int().positive().default(50).parse(process.argv[3]);

/** For each call: when its first and last packets came, and how far behind its own audio each one was. */
const calls: { began: number; ended: number; lateMs: number[] }[] = [];

function script(): Script {
  const call = { began: 0, ended: 0, lateMs: [] as number[] };
  // Real agents do not all speak in the same instant.
  const turnAt = 20 * Math.floor((calls.length % count) * (TURN_MS / 20 / count));
  calls.push(call);
  return {
    heard(mouth, audioMs) {
      call.ended = performance.now();
      call.began ||= call.ended - audioMs;
      call.lateMs.push(call.ended - call.began - audioMs);
      if (audioMs % TURN_MS === turnAt) mouth.call("find_guest", { email: "amara.okafor@example.com" });
    },
    // The scripted caller would hang up at the end of a sentence.
    answered: (mouth) => mouth.say(`I am looking at record ${call.lateMs.length} and`, 3),
  };
}

const server = await (provider === "gemini" ? geminiStandIn(script) : realtimeStandIn(provider, script));
const service = await startService({ AUDIO_NATIVE_API_KEY: KEY }, { strict: false });
try {
  const runtime = currentOwner(service.sandbox.home)?.runtime?.pid;
  const cpuBefore = cpuMs(runtime);
  const { id } = await service.client.runs.create({
    domain: "hotel",
    num_tasks: 1,
    num_trials: count,
    max_concurrency: count,
    audio_native: true,
    audio_native_provider: provider,
    audio_native_url: provider === "gemini" ? server.url : `${server.url}/v1`,
    user_llm: "builtin/scripted",
    judge_llm: "none",
    speech_complexity: "regular",
    max_steps_seconds: SECONDS,
  });
  const { progress } = await service.client.runs.wait(id);
  const whole = calls.filter(({ lateMs }) => lateMs.length === SECONDS * 50).length;
  const firstEnd = Math.min(...calls.map(({ ended }) => ended));
  const together = (firstEnd - Math.max(...calls.map(({ began }) => began))) / 1000;
  const behindAt = (time: number): number => {
    const lastBy = calls.map(({ began, lateMs }) =>
      lateMs.findLast((late, at) => began + 20 * (at + 1) + late <= time),
    );
    return Math.round(Math.max(...lastBy.map((late) => late ?? Number.POSITIVE_INFINITY)));
  };
  const behind = behindAt(firstEnd);
  const late = calls.flatMap(({ lateMs }) => lateMs).sort((a, b) => a - b);
  const lateAt = (share: number): number => Math.round(late[Math.floor(share * (late.length - 1))] ?? Number.NaN);
  const scored = progress.finished - progress.unscored;
  verdict([
    [`calls that sent all ${SECONDS} s`, whole, `${count}`, whole === count && calls.length === count],
    ["calls scored", scored, `${count}`, scored === count],
    ["messages outside the protocol", server.violations.length, "0", server.violations.length === 0],
    ["seconds with every call on the line", together.toFixed(1), `over ${SECONDS / 2}`, together > SECONDS / 2],
    ["the service's CPU, set-up and grading too (cores)", ((cpuMs(runtime) - cpuBefore) / 1000 / SECONDS).toFixed(2)],
    ["a packet's lateness, median (ms)", lateAt(0.5)],
    ["a packet's lateness, 99th percentile (ms)", lateAt(0.99)],
    ["the slowest call is behind when the first ends (ms)", behind, "under 2%: 600", behind < SECONDS * 20],
    ["and at its own end, while the others are graded (ms)", behindAt(Number.POSITIVE_INFINITY)],
  ]);
} finally {
  await service.close();
  await server.close();
}
