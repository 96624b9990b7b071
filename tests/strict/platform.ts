import { CONTROL_PATH, type Conditions, type Report } from "./protocol.ts";

/** A test's control over the platform under a Worker. */
export interface Platform {
  /** Replaces the conditions. With no argument, it ends them. */
  inject(conditions?: Conditions): Promise<void>;
  /** Evicts every Durable Object from memory, each once it is idle. */
  hibernate(): Promise<void>;
  /** What has happened since the last report. */
  report(): Promise<Report>;
}

export function platformAt(url: string): Platform {
  async function send(command: string, body: object = {}) {
    const response = await fetch(new URL(CONTROL_PATH + command, url), { method: "POST", body: JSON.stringify(body) });
    if (!response.ok) throw new Error(`The harness did not answer "${command}": ${await response.text()}`);
    return response.json();
  }
  return {
    inject: async (conditions) => void (await send("inject", conditions)),
    hibernate: async () => void (await send("hibernate")),
    report: () => send("report") as Promise<Report>,
  };
}
