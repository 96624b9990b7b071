import { spawnSync } from "node:child_process";
import { totalmem } from "node:os";
import { setTimeout } from "node:timers/promises";
import { type Client, createClient } from "../../client/index.ts";
import { CliError, EXIT } from "../errors.ts";
import { note, warn } from "../output/log.ts";
import { commandLine } from "../output/text.ts";
import { adminKey, encryptionSecret, homePath, prepareHome } from "./home.ts";
import { currentGuests, currentOwner, type Lock, type Owner, registerGuest, tryLock } from "./lock.ts";
import { digestVariables, providerVariables } from "./variables.ts";

const POLL_MS = 100;
/** Long enough for another command to boot or to shut down on a busy machine. */
const TIMEOUT_MS = 30_000;

/** What a command needs of the service. */
export interface Needs {
  /** A command that starts no simulation must not resume any either, or it would spend tokens. */
  readOnly: boolean;
  /** It calls a model although it starts no simulation, so the service's keys matter to it. */
  callsModels?: boolean;
  /** Host the service on this port, and never use another command's. */
  port?: number;
}

/** A service that a command can use until it closes it. */
export interface Service {
  url: string;
  client: Client;
  /** Whether the service ends with this command. */
  hosted: boolean;
  close(): Promise<void>;
}

/** On loopback, compressing an answer only takes the runtime's one thread from the trials. */
const uncompressed: typeof fetch = (url, init) => {
  const headers = new Headers(init?.headers);
  headers.set("accept-encoding", "identity");
  return fetch(url, { ...init, headers });
};

/** The data folder's service: that of a command which is already running, or else a new one. */
export async function openLocalService(needs: Needs, env: NodeJS.ProcessEnv): Promise<Service> {
  const home = homePath(env);
  prepareHome(home);
  const deadline = Date.now() + TIMEOUT_MS;
  for (;;) {
    const lock = await tryLock(home, needs.readOnly);
    if (lock) return host(home, lock, needs, env);

    const owner = currentOwner(home);
    if (owner?.url && (needs.readOnly || !owner.readOnly)) {
      if (needs.port !== undefined) throw inUse(home, owner);
      const service = connectAsGuest(home, owner.url, needs, env);
      if (service) return service;
    }
    if (owner && Date.now() > deadline) throw inUse(home, owner);
    await setTimeout(POLL_MS);
  }
}

async function host(home: string, lock: Lock, needs: Needs, env: NodeJS.ProcessEnv): Promise<Service> {
  const key = env.TAU_EDGE_API_KEY || adminKey(home);
  const secret = encryptionSecret(home);
  const variables = providerVariables(env);
  const bindings = {
    ...variables,
    TAU_EDGE_API_KEY: key,
    TAU_EDGE_LOCAL: "1",
    TAU_EDGE_CAPACITY: String(machineCapacity(env)),
    TAU_EDGE_SECRET: env.TAU_EDGE_SECRET || secret,
    ...(needs.readOnly && { TAU_EDGE_READ_ONLY: "1" }),
  };
  // Loaded only here, because a command that visits another's service has no use for Miniflare.
  const { boot } = await import("./runtime.ts");
  const { url, stop } = await boot(home, lock, bindings, needs.port);
  const client = createClient({ url, key, fetch: uncompressed });
  lock.publish({ url, variables: digestVariables(variables, secret) });

  const close = async (): Promise<void> => {
    await waitForGuests(home, lock, url);
    await stop();
    lock.release();
  };
  try {
    if (!needs.readOnly) await resumeRuns(client);
  } catch (error) {
    await close();
    throw error;
  }
  return { url, client, hosted: true, close };
}

// Queued messages do not survive a stop, so unfinished runs must send theirs again.
async function resumeRuns(client: Client): Promise<void> {
  const { runs } = await client.service.wake();
  for (const id of runs) {
    if ((await client.runs.get(id)).status !== "running") continue;
    note(`The unfinished ${id} goes on too. To stop it: ${commandLine(`runs cancel ${id}`)}`);
  }
}

function connectAsGuest(home: string, url: string, needs: Needs, env: NodeJS.ProcessEnv): Service | undefined {
  // Registering first, while the owner withdraws its address first, means that one of us sees the other.
  const leave = registerGuest(home);
  const owner = currentOwner(home);
  if (owner?.url !== url) {
    leave();
    return undefined;
  }
  if (!needs.readOnly || needs.callsModels) warnOfOtherVariables(home, owner, env);
  const client = createClient({ url, key: env.TAU_EDGE_API_KEY || adminKey(home), fetch: uncompressed });
  return { url, client, hosted: false, close: async () => leave() };
}

async function waitForGuests(home: string, lock: Lock, url: string): Promise<void> {
  for (;;) {
    lock.publish({ url: undefined });
    const guests = currentGuests(home);
    if (guests.length === 0) return;
    lock.publish({ url });
    note(`Keeping the local service up until another command (process ${guests.join(", ")}) is done with it.`);
    while (currentGuests(home).length > 0) await setTimeout(POLL_MS);
  }
}

function warnOfOtherVariables(home: string, owner: Owner, env: NodeJS.ProcessEnv): void {
  const ours = digestVariables(providerVariables(env), encryptionSecret(home));
  const different = Object.keys(ours).filter((name) => ours[name] !== owner.variables?.[name]);
  if (different.length === 0) return;
  warn(
    `The service of process ${owner.command.pid} is in use, and it does not have your ${different.join(", ")}. ` +
      "Give api_key and api_base in a model's arguments, or stop that process first.",
  );
}

function inUse(home: string, { command, url, readOnly }: Owner): CliError {
  const activity = !url
    ? "is starting or stopping"
    : readOnly
      ? "has opened it for reading only"
      : `serves it at ${url}`;
  return new CliError(
    `The data folder ${home} is in use: another tau-edge command (process ${command.pid}) ${activity}. ` +
      "End that command, or set TAU_EDGE_HOME to another folder.",
  );
}

/** Five for its storage, one for its connection to a model, and one to spare. */
const FILES_A_TRIAL = 7;
const FILES_OF_THE_SERVICE = 200;
const BYTES_A_TRIAL = 1.5e6;
const SHARE_OF_MEMORY = 0.5;

/** Node raises its limit on open files as far as it may, and the runtime inherits that. */
function openFileLimit(): number {
  if (process.platform === "win32") return Number.POSITIVE_INFINITY;
  const { stdout } = spawnSync("/bin/sh", ["-c", "ulimit -n"], { encoding: "utf8" });
  return Number(stdout) || Number.POSITIVE_INFINITY;
}

/** How many trials this machine can have open at once. */
function machineCapacity({ TAU_EDGE_CAPACITY: given }: NodeJS.ProcessEnv): number {
  if (given) {
    if (/^[1-9]\d*$/.test(given.trim())) return Number(given);
    throw new CliError("TAU_EDGE_CAPACITY must be a whole number of trials, such as 1000.", EXIT.usage);
  }
  const memory = Math.min(totalmem(), process.constrainedMemory() || Number.POSITIVE_INFINITY);
  const byFiles = (openFileLimit() - FILES_OF_THE_SERVICE) / FILES_A_TRIAL;
  return Math.max(1, Math.floor(Math.min(byFiles, (memory * SHARE_OF_MEMORY) / BYTES_A_TRIAL)));
}
