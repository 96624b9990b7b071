import { app } from "./api/app.ts";
import { orDashboard } from "./api/dashboard.ts";
import type { Env, Starts } from "./env.ts";
import { consumeStarts } from "./queue.ts";
import { tick } from "./scheduled.ts";

export { RelayObject } from "./agents/relay-object.ts";
export { SpeechLimiterObject } from "./calls/limiter-object.ts";
export { EnvironmentObject } from "./environments/environment-object.ts";
export { EpisodeObject } from "./episodes/episode-object.ts";
export { RegradeObject } from "./files/regrade-object.ts";
export { EmbedderObject } from "./retrieval/embedder-object.ts";
export { RunObject } from "./runs/run-object.ts";
export { SimulationObject } from "./simulations/simulation-object.ts";
export { JobObject } from "./suites/job-object.ts";
export { OutboxObject } from "./webhooks/outbox-object.ts";

export default {
  fetch: async (request, env, context) => orDashboard(await app.fetch(request, env, context), request, env.ASSETS),
  queue: consumeStarts,
  scheduled: ({ scheduledTime }, env) => tick(env, new Date(scheduledTime)),
} satisfies ExportedHandler<Env & { ASSETS: Fetcher }, Starts>;
