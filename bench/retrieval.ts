// How often BM25 and dense search find the documents that a banking task requires.
// Usage: node bench/retrieval.ts SOURCE [OPTIONS], where SOURCE is what `tau-edge import` takes. OPTIONS are those of
// `--retrieval-config-kwargs`, and name an embedding model. Without them, a small one is installed and started.
import { resolve } from "node:path";
import type { Client } from "../src/client/index.ts";
import { RetrievalOptions } from "../src/core/retrieval.ts";
import { embedderOptions, startEmbedder } from "../tests/real/support/embedder.ts";
import { createSandbox } from "../tests/support/cli.ts";
import { serve } from "./support/serve.ts";

const domain = "banking_knowledge";

/** No model writes these queries, so that the figures can be reproduced. */
const QUERIES: Record<string, (scenario: string) => string[]> = {
  opening: (scenario) => [scenario.slice(0, 1000)],
  lines: (scenario) =>
    [...scenario.matchAll(/"([^"\n]*)"/g)]
      .map(([, line = ""]) => line.slice(0, 1000))
      .filter((line) => line.trim().split(/\s+/).length >= 8),
};

interface Case {
  scenario: string;
  required: string[];
}

async function casesOf(client: Client): Promise<Case[]> {
  const { tasks } = await client.domains.tasks(domain, { split: "base", limit: 1000 });
  return Array.fromAsync(tasks, async ({ id }) => {
    const { user_scenario, required_documents } = await client.domains.task(domain, id);
    return { scenario: String(user_scenario.instructions), required: required_documents ?? [] };
  });
}

const mean = (values: number[]): number => values.reduce((sum, value) => sum + value, 0) / values.length;

function percentWithError(shares: number[]): string {
  const middle = mean(shares);
  const error = Math.sqrt(mean(shares.map((share) => (share - middle) ** 2)) / (shares.length - 1));
  return `${(100 * middle).toFixed(1)}% ± ${(100 * error).toFixed(1)}`;
}

async function measure(client: Client, options: RetrievalOptions): Promise<void> {
  const cases = await casesOf(client);
  const { id } = await client.envs.create({ domain, retrieval_config: "alltools", retrieval_config_kwargs: options });

  async function search(name: string, query: string): Promise<string[]> {
    const { content, error } = await client.envs.call(id, { name, arguments: JSON.stringify({ query }) });
    if (error) throw new Error(content);
    return content.match(/(?<=^ +ID: ).+/gm) ?? [];
  }

  const rows: object[] = [];
  for (const [queries, queriesOf] of Object.entries(QUERIES)) {
    const asked = cases.filter(({ scenario }) => queriesOf(scenario).length > 0);
    const hitsOf = (tool: string): Promise<string[][]> =>
      Array.fromAsync(asked, async ({ scenario }) =>
        (await Array.fromAsync(queriesOf(scenario), (query) => search(tool, query))).flat(),
      );
    const [bm25, dense] = [await hitsOf("KB_search_bm25"), await hitsOf("KB_search_dense")];
    const both = bm25.map((hits, at) => [...hits, ...(dense[at] ?? [])]);
    for (const [method, hits] of Object.entries({ bm25, dense, both })) {
      const shares = asked.map(({ required }, at) => mean(required.map((name) => Number(hits[at]?.includes(name)))));
      rows.push({
        queries,
        method,
        tasks: asked.length,
        searches: asked.flatMap(({ scenario }) => queriesOf(scenario)).length,
        "documents shown": Math.round(mean(hits.map((shown) => new Set(shown).size))),
        recall: percentWithError(shares),
        "tasks with any": shares.filter((share) => share > 0).length,
        "tasks with all": shares.filter((share) => share === 1).length,
      });
    }
  }
  console.table(rows);
}

const [source, given] = process.argv.slice(2);
if (!source) throw new Error("Name the release to import: node bench/retrieval.ts SOURCE");
const embedder = given ? undefined : await startEmbedder();
const sandbox = createSandbox({ strict: false });
try {
  const imported = await sandbox.run(["import", resolve(source)]);
  if (imported.code !== 0) throw new Error(imported.stderr);
  const options = embedder ? { ...embedderOptions(embedder.url), embedding_truncate: true } : JSON.parse(given ?? "");
  await measure((await serve(sandbox)).client, RetrievalOptions.parse(options));
} finally {
  await Promise.all([embedder?.stop(), sandbox.close()]);
}
