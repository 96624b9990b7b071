// How quickly the dashboard opens a run of 10,000 trials and a conversation of 200 steps, and how they scroll.
import type { Browser } from "playwright-core";
import type { Client, SimulationRecord } from "../src/client/index.ts";
import { launchBrowser } from "../tests/support/browser.ts";
import { startService, type TestService } from "../tests/support/service.ts";
import { verdict } from "./support/verdict.ts";

const [TASKS, TRIALS, STEPS, OPENINGS] = [25, 400, 200, 5];
const SAMPLE = { domain: "hotel", agent_llm: "builtin/flaky", num_tasks: TASKS, num_trials: 8 };

const quantile = (values: number[], share: number): number =>
  Math.round(values.toSorted((a, b) => a - b)[Math.ceil(values.length * share) - 1] ?? Number.NaN);

/** Copies of a small run's conversations. The first is drawn out by repeating its turns. */
async function largeRun(client: Client): Promise<string> {
  const { id } = await client.runs.wait((await client.runs.create(SAMPLE)).id);
  const file = (await new Response(await client.runs.results(id)).json()) as {
    info: object;
    simulations: SimulationRecord[];
  };
  const simulations = Array.from({ length: TRIALS / SAMPLE.num_trials }, (_, copy) =>
    file.simulations.map((one) => ({
      ...one,
      id: `${one.id}-${copy}`,
      trial: (one.trial ?? 0) + copy * SAMPLE.num_trials,
    })),
  ).flat();
  const [first] = simulations;
  if (first) first.messages = Array(STEPS).fill(first.messages.slice(0, -1)).flat().slice(0, STEPS);
  const run = await client.files.import(new Blob([JSON.stringify({ ...file, simulations })]));
  // A run that is played has its causes already. An imported one gets them when they are first asked for.
  await client.explanations.failures(run.id);
  return run.id;
}

/** Each opening has an empty cache, and lasts from navigation to the frame after everything has loaded. */
async function measure(browser: Browser, service: TestService, path: string, ready: string[], scroller: string) {
  const opened: number[] = [];
  let frames: number[] = [];
  for (let attempt = 1; attempt <= OPENINGS; attempt++) {
    const extraHTTPHeaders = { authorization: `Bearer ${service.key}` };
    const page = await browser.newPage({ viewport: { width: 1360, height: 900 }, extraHTTPHeaders });
    await page.goto(service.url + path, { waitUntil: "commit" });
    opened.push(
      await page.evaluate<number>(`(async () => {
        const frame = () => new Promise(requestAnimationFrame);
        const has = (selector) => document.querySelector(selector);
        while (!${JSON.stringify(ready)}.every(has) || has(".skeleton")) await frame();
        await frame();
        return performance.now();
      })()`),
    );
    if (attempt === OPENINGS) {
      frames = await page.evaluate<number[]>(`(async () => {
        const [box, gaps] = [document.querySelector("${scroller}"), []];
        box.scrollIntoView();
        for (let before = await new Promise(requestAnimationFrame); gaps.length < 120; ) {
          box.scrollTop += 40;
          const now = await new Promise(requestAnimationFrame);
          gaps.push(now - before);
          before = now;
        }
        return gaps;
      })()`);
    }
    await page.close();
  }
  return { opened: quantile(opened, 0.5), frame: quantile(frames, 0.5), slowFrame: quantile(frames, 0.95) };
}

const [service, browser] = await Promise.all([startService({}, { strict: false }), launchBrowser()]);
try {
  const id = await largeRun(service.client);
  const views = {
    "10,000 trials": await measure(browser, service, `/runs/${id}`, [".trial-grid a", ".recharts-line"], ".trial-grid"),
    "200 steps": await measure(browser, service, `/runs/${id}/trials/0`, [`#turn-${STEPS - 1}`], "html"),
  };
  verdict(
    Object.entries(views).flatMap(([name, { opened, frame, slowFrame }]): Parameters<typeof verdict>[0] => [
      [`${name}: opens in (ms, median)`, opened, "under 1000", opened < 1000],
      [`${name}: a frame while scrolling (ms, median)`, frame, "17, which is 60 a second", frame <= 17],
      [`${name}: the same, 95th percentile`, slowFrame],
    ]),
  );
} finally {
  await Promise.all([browser.close(), service.close()]);
}
