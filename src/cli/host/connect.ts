import { type Client, createClient } from "../../client/index.ts";
import { CliError, EXIT } from "../errors.ts";
import { type Needs, openLocalService, type Service } from "./local-service.ts";

/** Runs `work` against the server of TAU_EDGE_URL or, when none is named, against the data folder's service. */
export async function withService<T>(needs: Needs, work: (service: Service) => Promise<T>): Promise<T> {
  const { env } = process;
  const service = env.TAU_EDGE_URL
    ? remote(env.TAU_EDGE_URL, env.TAU_EDGE_API_KEY)
    : await openLocalService(needs, env);
  try {
    return await work(service);
  } finally {
    await service.close();
  }
}

/** `withService` for a command that starts no simulation, and needs only the client. */
export function withClient<T>(work: (client: Client) => Promise<T>): Promise<T> {
  return withService({ readOnly: true }, ({ client }) => work(client));
}

function remote(url: string, key: string | undefined): Service {
  const parsed = URL.parse(url);
  if (!parsed || !/^https?:$/.test(parsed.protocol) || parsed.username || parsed.password) {
    throw new CliError(
      "TAU_EDGE_URL must be an http or https address without a user name, such as http://127.0.0.1:8787.",
      EXIT.usage,
    );
  }
  if (!key) throw new CliError(`TAU_EDGE_URL names ${url}, so set TAU_EDGE_API_KEY to its key.`, EXIT.usage);
  return {
    url,
    client: createClient({ url, key, tenant: process.env.TAU_EDGE_TENANT, waitForRate: true }),
    hosted: false,
    keepsRuns: true,
    close: async () => {},
  };
}
