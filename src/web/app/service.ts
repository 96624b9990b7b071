import { fromBase64 } from "@exodus/bytes/base64.js";
import { QueryClient } from "@tanstack/react-query";
import { callKey, SNAPSHOT_ELEMENT, type Snapshot } from "../../api/snapshot.ts";
import { ApiError, type Client, createClient } from "../../client/index.ts";

/** The snapshot of this page, if it is a report that `tau-edge report` wrote. */
async function readSnapshot(): Promise<Snapshot | undefined> {
  const packed = document.getElementById(SNAPSHOT_ELEMENT)?.textContent;
  if (!packed) return undefined;
  const bytes = fromBase64(packed);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

/** A client that answers from a snapshot, so that the views need not know whether there is a service. */
function offlineClient({ answers }: Snapshot): Client {
  const answering = <T>(get: (name: string) => T) => new Proxy({}, { get: (_, name) => get(String(name)) });
  return answering((resource) =>
    answering((method) => async (...args: unknown[]) => {
      const key = callKey(resource, method, args);
      if (Object.hasOwn(answers, key)) return answers[key];
      const detail = "This report does not include it. Open the run in the dashboard to see everything.";
      throw new ApiError({ title: "Not in this report", status: 404, detail });
    }),
  ) as Client;
}

/** Set in an offline report, which shows one run and can change nothing. */
export const snapshot = await readSnapshot();

/** The client that every view uses. The session cookie goes with each request. */
export const client: Client = snapshot ? offlineClient(snapshot) : createClient({ url: location.origin });

const isTransient = (error: Error): boolean => error instanceof ApiError && (error.status === 0 || error.status >= 500);

export const cache = new QueryClient({
  defaultOptions: {
    // The service may be on loopback, which works without a network.
    queries: { networkMode: "always", staleTime: 2000, retry: (failures, error) => failures < 1 && isTransient(error) },
    mutations: { networkMode: "always" },
  },
});
