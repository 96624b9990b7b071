import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { afterAll, beforeAll, expect, test } from "vitest";
import { BUNDLED_LANGUAGES } from "../../languages/index.ts";
import { parseLanguage } from "../../src/packs/languages/parse.ts";
import { planBenchmark } from "../../src/suites/benchmark-plan.ts";
import { browserPath, launchBrowser } from "../support/browser.ts";
import { completion } from "../support/provider-replies.ts";
import { startService, type TestService } from "../support/service.ts";
import { bundledPack } from "../support/shared.ts";

const KEY = "sk-semantic-judge";
const FRENCH = `language: fr
display_name: French
agent_greeting: Bonjour, que désirez-vous ?
agent_language_clause: Answer in French.
personas:
  polite: {gender: female, variety: standard French, language_directive: {origin: Lyon}}
`;

let service: TestService;
let request = {};
let communicate_judge = {};
let ruling = "";
const questions: string[] = [];
const judge = createServer(async (incoming, response) => {
  questions.push(await text(incoming));
  response.writeHead(incoming.headers.authorization === `Bearer ${KEY}` ? 200 : 401, {
    "content-type": "application/json",
  });
  response.end(JSON.stringify(completion({ role: "assistant", content: ruling })));
});

async function finished(started) {
  const run = await service.client.runs.wait((await started).id);
  return { run, trial: await service.client.simulations.get(run.id, 0) };
}

beforeAll(async () => {
  [service] = await Promise.all([startService(), once(judge.listen(0, "127.0.0.1"), "listening")]);
  const hotel = await bundledPack("hotel");
  const tasks = await Promise.all((await hotel.index()).tasks.map(({ id }) => hotel.task(id)));
  const task = tasks.find(({ evaluation_criteria: criteria }) => criteria.communicate_info?.length === 1);
  request = { domain: "hotel", agent_llm: "builtin/reference", task_ids: [task.id] };
  communicate_judge = {
    model: "openai/judge",
    model_args: { api_base: `http://127.0.0.1:${judge.address().port}/v1`, api_key: KEY },
  };
}, 120_000);

afterAll(async () => {
  judge.close();
  await service?.close();
});

test("each language and a user's own make one job, whose scripts survive", async () => {
  const { client, sandbox, cli } = service;
  writeFileSync(join(sandbox.folder, "fr.yaml"), FRENCH);
  const codes = Object.keys(BUNDLED_LANGUAGES);
  const flags = [...codes, "fr.yaml"].flatMap((code) => ["--language", code]);
  const { code, stdout, stderr } = await cli(
    "run",
    "-d",
    "hotel",
    "--agent-llm",
    "builtin/reference",
    "--num-tasks",
    "1",
    "--save-to",
    "out",
    ...flags,
  );
  expect([code, stderr]).toEqual([0, expect.stringContaining("not an official one")]);
  expect(stdout).toMatch(/^en +1\.000$[\s\S]*^fr +1\.000 \(\+0\.000\)$/m);
  for (const language of [...codes, "fr"]) {
    const { info, simulations } = JSON.parse(
      readFileSync(join(sandbox.folder, `out/${language}-hotel/results.json`), "utf8"),
    );
    expect(BUNDLED_LANGUAGES[language] ?? FRENCH).toContain(simulations[0].messages[0].content);
    expect([info.language, simulations[0].language_context.language]).toEqual([language, language]);
  }
  const [{ id, cells }] = (await client.jobs.list()).jobs;
  expect((await client.scores.compare(cells[1].run_id, cells[0].run_id)).verdict).toBe("incomparable");
  if (!browserPath) return;
  await using browser = await launchBrowser();
  const page = await browser.newPage({ extraHTTPHeaders: { authorization: `Bearer ${service.key}` } });
  await page.goto(`${service.url}/jobs/${id}`);
  expect(await page.getByRole("row", { name: /^ko 100/ }).innerText()).toMatch(/\(.*0.*\)/);
}, 120_000);

test("a run is found by a name in any script and case", async () => {
  const { id } = await service.client.runs.create({ ...request, name: "Árbol-Ñu हिन्दी \u095bरूर 航空ＡＩ 안녕" });
  const found = async (q: string) => (await service.client.overview.search({ q })).runs.map((run) => run.id);
  const words = [
    "árbol-ñu",
    "ARBOL",
    "हिन्दी",
    "\u095bरूर",
    "ज\u093cरूर",
    "航空ai",
    "안녕".normalize("NFD"),
    "航空　ｈｏｔｅｌ",
  ];
  for (const q of words) expect(await found(q), q).toEqual([id]);
  for (const q of ["아", "हन्दी", "航空 airline"]) expect(await found(q), q).toEqual([]);
});

test("the semantic judge decides the reward, live and in a regrade", async () => {
  const { runs, files } = service.client;
  ruling = '{"reasoning": "No lo dijo.", "met": false}';
  const { run, trial } = await finished(runs.create({ ...request, language: "es", communicate_judge }));
  expect(trial.reward_info).toMatchObject({
    reward: 0,
    communicate_checks: [{ justification: "[llm_judge] No lo dijo." }],
  });
  expect(JSON.stringify(run)).not.toContain(KEY);
  const reward = async (regrade: object) => (await finished(files.regrade(run.id, regrade))).trial.reward_info.reward;
  expect([await reward({}), await reward({ communicate_scorer: "substring" }), questions.length]).toEqual([0, 1, 1]);
  ruling = '{"reasoning": "Sí.", "met": true}';
  expect(await reward({ communicate_judge: { model_args: { api_key: KEY } } })).toBe(1);
});

test("outside English, facts are judged by meaning unless the agent is a built-in one", async () => {
  const model = {
    ...request,
    language: "es",
    user_llm: "builtin/scripted",
    agent_llm: "openai/agent",
    agent_llm_args: communicate_judge.model_args,
  };
  const { runs, episodes } = service.client;
  await expect(runs.estimate(model)).rejects.toThrow(/OPENAI_API_KEY.*judges what the agent communicated/);
  await expect(runs.estimate({ ...model, judge_llm: "none" })).rejects.toThrow("only a model can tell");
  await runs.estimate({ ...model, communicate_scorer: "substring" });
  await runs.estimate({ ...model, language: "en" });
  const episode = { domain: "hotel", task_id: request.task_ids[0], language: "es", user_llm: "builtin/scripted" };
  await expect(episodes.reset({ ...episode, judge_llm: "none" })).rejects.toThrow("only a model can tell");
});

test("a repeat and a fork take the semantic judge's key again, and keep its model and address", async () => {
  const { runs, scores, explanations } = service.client;
  ruling = '{"reasoning": "Said.", "met": true}';
  const { run } = await finished(runs.create({ ...request, communicate_judge }));
  const key = { communicate_judge: { model_args: { api_key: KEY } } };
  for (const start of [() => scores.repeat(run.id, key), () => explanations.fork(run.id, 0, { turn: 1, ...key })]) {
    expect((await finished(start())).run).toMatchObject({
      settings: { communicate_judge: run.settings.communicate_judge },
      progress: { passed: 1 },
    });
  }
  for (const change of [{ model: "openai/other" }, { model_args: { temperature: 1 } }])
    await expect(scores.repeat(run.id, { communicate_judge: change })).rejects.toThrow("frozen");
});

test("an answer that is no ruling leaves the trial unscored, until it is resumed", async () => {
  const { runs } = service.client;
  ruling = "Yes.";
  const { run } = await finished(runs.create({ ...request, communicate_judge }));
  expect(run.progress).toMatchObject({ unscored: 1, passed: 0 });
  ruling = '{"reasoning": "Said.", "met": true}';
  const again = await finished(runs.resume(run.id, { communicate_judge: { model_args: { api_key: KEY } } }));
  expect(again.run.progress).toMatchObject({ unscored: 0, passed: 1 });
});

test("a run goes on by its language's code after the bundled file has gained a field, but not with another pack", async () => {
  const { runs } = service.client;
  const { digit_words: _, ...older } = parseLanguage("es", BUNDLED_LANGUAGES.es);
  const resumed = async (language_pack: object, again: object) => {
    const { run } = await finished(runs.create({ ...request, language_pack }));
    return runs.resume(run.id, { ...request, ...again });
  };
  expect((await resumed(older, { language: "es" })).settings.language_pack).toEqual(older);
  await resumed(older, { language_pack: { ...older, revision: null } });
  const refusal = "another language pack";
  await expect(resumed({ ...older, agent_greeting: "Hola." }, { language: "es" })).rejects.toThrow(refusal);
  await expect(resumed(older, { language_pack: { ...older, revision: "2" } })).rejects.toThrow(refusal);
});

test("a practice benchmark gives English a pack too, unless it was begun without one", async () => {
  const { client, cli } = service;
  const practise = async (...flags: string[]) => {
    const slice = ["--release", "bundled", "--language", "en", "--agent-llm", "builtin/idle", ...flags];
    const { job } = JSON.parse((await cli("run", "--benchmark", "text", ...slice, "--json")).stdout);
    return (await client.runs.get((await client.jobs.get(job)).cells[0].run_id)).settings.language_pack?.language;
  };
  expect(await practise("--num-tasks", "1")).toBe("en");

  const earlier = { ...(await client.benchmarks.get("text", { release: "bundled" })), names_english: false };
  const { suite, plan } = await planBenchmark(
    earlier,
    { languages: ["en"] },
    { agent_llm: "builtin/idle", num_tasks: 1 },
  );
  const { id } = await client.jobs.wait((await client.jobs.create({ suite })).id);
  mkdirSync(join(service.sandbox.folder, "begun"));
  const execution = { format: 1, job: id, suite: suite.name, runs: {}, tasks: plan.parts[0].tasks };
  writeFileSync(join(service.sandbox.folder, "begun/execution.json"), JSON.stringify(execution));
  expect(await practise("--num-tasks", "2", "--save-to", "begun")).toBeUndefined();
  expect((await client.benchmarks.get("voice-v1", { release: "bundled" })).names_english).toBe(false);
});

test("an episode and a call are held in the language", async () => {
  const { task_ids, domain } = request;
  const episode = await service.client.episodes.reset({
    domain,
    task_id: task_ids[0],
    language: "zh",
    user_llm: "builtin/scripted",
    judge_llm: "none",
    communicate_scorer: "substring",
  });
  expect(episode.policy).toContain("Mandarin Chinese");
  const { trial } = await finished(service.client.runs.create({ ...request, language: "hi", audio_native: true }));
  expect(trial.reward_info.reward).toBe(1);
  expect(BUNDLED_LANGUAGES.hi).toContain(trial.ticks[0].agent_chunk.content);
  expect([trial.speech_environment.persona_name, trial.language_context.language]).toEqual([
    expect.stringMatching(/^hi_/),
    "hi",
  ]);
}, 60_000);

test.each([
  [{ language: "fr" }, /no language "fr".*es, pt/],
  [{ language: "es", localize_db: true }, /imported 2.0 release/],
  [{ language: "es", agent: "llm_agent_solo", task_ids: null }, /works alone/],
  [{ communicate_scorer: "semantic" }, /OPENAI_API_KEY.*--communicate-scorer substring/],
  [{ communicate_scorer: "substring", communicate_judge: { model: "m" } }, /uses no model/],
])("%j is refused at submission", async (fields, cause) => {
  await expect(service.client.runs.create({ ...request, ...fields })).rejects.toThrow(cause);
});
