import { once } from "node:events";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { startStandIn } from "../retrieval/stand-in.ts";
import { startService, type TestService } from "../support/service.ts";
import { hasShared, SHARED } from "../support/shared.ts";
import { embedderOptions, python, startEmbedder } from "./support/embedder.ts";
import { run } from "./support/install.ts";

const domain = "banking_knowledge";
const DOCUMENTS = join(SHARED, "tau2/data/tau2/domains", domain, "documents");
const RANK = fileURLToPath(new URL("support/rank.py", import.meta.url));
const QUERIES = [
  "the cash machine gave me less money than I asked for",
  "which card has the highest cash back and no annual fee",
  "someone stole my wallet",
  "close a savings account early",
  "referral bonus for a business checking account",
  "¿Cuál es el límite diario de transferencias?",
];

describe.skipIf(!hasShared)("dense retrieval with a real embedding model", () => {
  let service: TestService;
  let embedder: Awaited<ReturnType<typeof startEmbedder>>;
  let chat: Awaited<ReturnType<typeof startStandIn>>;
  /** What the server made of each text that it took. */
  const vectors = new Map<string, number[]>();

  const recorder = createServer(async (request, response) => {
    const body = await text(request);
    const answer = await fetch(embedder.url + request.url, { method: "POST", body });
    const answered = await answer.text();
    const { input } = JSON.parse(body);
    for (const { index, embedding } of JSON.parse(answered).data ?? []) vectors.set(input[index], embedding);
    response.writeHead(answer.status, { "content-type": "application/json" }).end(answered);
  });
  const options = (embedding_truncate: boolean) => ({
    ...embedderOptions(`http://127.0.0.1:${recorder.address().port}`),
    embedding_truncate,
  });

  beforeAll(async () => {
    [service, embedder, chat] = await Promise.all([startService(), startEmbedder(), startStandIn()]);
    await once(recorder.listen(0, "127.0.0.1"), "listening");
    await service.cli("import", join(SHARED, "tau2"));
  });
  afterAll(() => Promise.all([service?.close(), embedder?.stop(), chat?.close(), recorder.close()]));

  /** One trial through the command line, whose agent searches for each of `queries`. */
  async function play(queries: string[], truncate: boolean) {
    chat.calls = queries.map((query) => ["KB_search", { query }]);
    const args = JSON.stringify({ api_base: chat.url });
    const { stdout, stderr } = await service.cli(
      ...["run", "--domain", domain, "--task-ids", "task_001", "--json", "--retrieval-config", "openai_embeddings"],
      ...["--retrieval-config-kwargs", JSON.stringify(options(truncate)), "--max-retries", "0"],
      ...[
        "--agent-llm",
        "openai/agent",
        "--agent-llm-args",
        args,
        "--user-llm",
        "openai/user",
        "--user-llm-args",
        args,
      ],
    );
    expect(stdout, stderr).not.toBe("");
    return { ...JSON.parse(stdout), printed: stdout + stderr };
  }

  async function searches(queries: string[]) {
    const { id, status, printed } = await play(queries, true);
    expect(status, printed).toBe("completed");
    const { messages } = await service.client.simulations.get(id, 0);
    return messages.filter(({ role }) => role === "tool");
  }

  test("a document longer than the model's window pauses the run, naming the option", async () => {
    const { status, printed } = await play(["annual fee"], false);
    expect(status).toBe("paused");
    expect(printed).toMatch(/embedding_truncate.*\(\d+ tokens\) is too large/s);
  });

  test("hits and scores are NumPy's, from the same vectors", async () => {
    vectors.clear();
    const replies = await searches(QUERIES);
    const documents = readdirSync(DOCUMENTS)
      .map((name) => JSON.parse(readFileSync(join(DOCUMENTS, name), "utf8")))
      .sort((a, b) => (a.id < b.id ? -1 : 1));
    const embedded = documents.map(({ content }) =>
      vectors.has(content) ? content : [...vectors.keys()].find((start) => content.startsWith(start)),
    );
    expect(embedded).not.toContain(undefined);
    expect(embedded.some((start, at) => start !== documents[at].content)).toBe(true);

    const file = join(service.sandbox.folder, "vectors.json");
    const of = (texts: string[]) => texts.map((each) => vectors.get(each));
    writeFileSync(file, JSON.stringify({ documents: of(embedded), queries: of(QUERIES) }));
    const expected = JSON.parse(await run(await python(), [RANK, file])).map((hits) =>
      hits.map(([at, score]) => [documents[at].id, expect.closeTo(score, 3.9)]),
    );
    const hitsIn = ({ content }) =>
      [...content.matchAll(/ID: (.+)\n\s*Score: (\S+)/g)].map(([, id, score]) => [id, Number(score)]);
    expect(replies.map(hitsIn)).toEqual(expected);
    // NumPy would also agree about vectors that mean nothing.
    expect(replies[2].content.split("\n")[0]).toMatch(/lost|stolen/i);
  });

  test("a query longer than the window is the agent's error, and the trial goes on", async () => {
    expect(await searches(["fee ".repeat(600), "fee"])).toMatchObject([{ error: true }, { error: false }]);
  });
});
