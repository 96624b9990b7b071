// One tenant starts 10,000 trials and asks for all of them at once. Another then starts 10.
import { createClient } from "../src/client/index.ts";
import { startService } from "../tests/support/service.ts";
import { verdict } from "./support/verdict.ts";

const service = await startService({}, { strict: false });
try {
  const clientOf = async (tenant: string) =>
    createClient({ url: service.url, key: (await service.client.keys.create({ tenant })).key });
  const [large, small] = [await clientOf("large"), await clientOf("small")];
  const request = { domain: "hotel", agent_llm: "builtin/reference", num_tasks: 10 };

  async function timeSmall(): Promise<{ seconds: string; passed: number }> {
    const began = performance.now();
    const { progress } = await small.runs.wait((await small.runs.create(request)).id);
    return { seconds: ((performance.now() - began) / 1000).toFixed(1), passed: progress.passed };
  }

  const alone = await timeSmall();
  const { id } = await large.runs.create({ ...request, num_trials: 1000, max_concurrency: 10_000 });
  const beside = await timeSmall();
  const { finished } = (await large.runs.cancel(id)).progress;
  verdict([
    ["seconds for the 10 alone", alone.seconds],
    ["seconds for the 10 beside the 10,000", beside.seconds],
    ["of the 10, passed", beside.passed, "10", beside.passed === 10],
    ["of the 10,000, finished by then", finished, "under 1,000", finished < 1000],
  ]);
} finally {
  await service.close();
}
