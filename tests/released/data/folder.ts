// These tests use HTTP and the executable alone, so that no change to `src` calls for a change to them.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { brotliDecompressSync } from "node:zlib";
import { expect, vi } from "vitest";
import type { Sandbox } from "../../support/cli.ts";

export const KEY = "test-administrator-key";

/** The time-out is only there to end a test that hangs. */
export const POLLING = { timeout: 120_000 };

/** Makes a release's data folder the sandbox's, and returns the text of all its files. */
export function unpack(release: string, sandbox: Sandbox): string {
  const input = brotliDecompressSync(readFileSync(join(import.meta.dirname, release, "home.tar.br")));
  execFileSync("tar", ["-xf", "-", "-C", sandbox.folder], { input });
  return input.toString("latin1");
}

export const MACHINE_PATHS = /(?<![\w./-])\/(tmp|home|root|work|dev|Users|var)\/\S{0,40}/g;

/** Serves the sandbox's data folder, and returns its URL. */
export async function serve(sandbox: Sandbox, variables: Record<string, string> = {}): Promise<string> {
  const running = sandbox.start(["serve", "--port", "0"], { TAU_EDGE_API_KEY: KEY, ...variables });
  return (await running.waitFor(/(?<=serving at )\S+(?=\n)/))[0];
}

/** Requests to paths under `/v1`. A refusal is thrown as its status and body. */
export function connect(url: string, key = KEY) {
  async function text(path: string, method = "GET", json?: object) {
    const headers = { authorization: `Bearer ${key}`, ...(json && { "content-type": "application/json" }) };
    const response = await fetch(`${url}/v1/${path}`, { method, headers, body: JSON.stringify(json) });
    if (!response.ok) throw new Error(`${response.status} ${await response.text()}`);
    return response.text();
  }
  const get = async (path: string) => JSON.parse(await text(path));
  const post = async (path: string, json = {}) => JSON.parse(await text(path, "POST", json));

  /** The run or job at `path`, once it has ended or paused. */
  const settled = (path: string) =>
    vi.waitFor(async () => {
      const found = await get(path);
      expect(found.status).toMatch(/^(completed|paused|cancelled|failed)$/);
      return found;
    }, POLLING);

  return { text, get, post, settled };
}
