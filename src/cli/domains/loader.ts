import { convertV4MiniflareOptions, Miniflare } from "miniflare";
import type { Channel } from "../../sandbox/host.ts";
import type { Program } from "../../sandbox/program.ts";
import { note } from "../output/log.ts";
import { printable } from "../output/text.ts";

const HOST = `
const programs = new Map();
export default {
  async fetch(request, env) {
    const id = new URL(request.url).pathname;
    const body = await request.text();
    if (request.method === "PUT") return new Response(void programs.set(id, JSON.parse(body)));
    try {
      const worker = env.LOADER.get(id, () => programs.get(id));
      return new Response(await (await worker.getEntrypoint().fetch(request.url, { method: "POST", body })).text());
    } catch (error) {
      return Response.json({ crash: error.message.split("\\n  at ")[0].replaceAll("\\n", " "), stack: error.message });
    }
  },
};`;

/** A Worker Loader on this machine, with no service around it. A folder's code runs here, and never in Node. */
export interface LocalLoader {
  load(program: Program): Promise<Channel>;
  close(): Promise<void>;
}

export function localLoader(): LocalLoader {
  const miniflare = new Miniflare(
    convertV4MiniflareOptions({
      host: "127.0.0.1",
      cf: false,
      logRequests: false,
      telemetry: { enabled: false },
      handleStructuredLogs: ({ level, message }: { level: string; message: string }) =>
        level === "log" && note(printable(message)),
      workers: [
        { name: "loader", modules: true, script: HOST, compatibilityDate: "2026-12-01", workerLoaders: { LOADER: {} } },
      ],
    }),
  );
  return {
    async load(program) {
      const url = `http://sandbox/${crypto.randomUUID()}`;
      const send = async (method: string, body: string) =>
        (await miniflare.dispatchFetch(url, { method, body })).text();
      await send("PUT", JSON.stringify(program));
      return (body) => send("POST", body);
    },
    close: () => miniflare.dispose(),
  };
}
