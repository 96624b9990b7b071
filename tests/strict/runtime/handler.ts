import { CONTROL_PATH, type Conditions, DISCONNECTED } from "../protocol.ts";
import { strictEnv } from "./bindings.ts";
import { releaseClock } from "./clock.ts";
import { inject } from "./faults.ts";
import { type Invocation, invocations, newInvocation } from "./invocation.ts";
import { takeReport } from "./rules.ts";

type Handler = (event: unknown, env: object, ctx: ExecutionContext) => unknown;

const COMMANDS: Record<string, (body: Conditions) => unknown> = {
  inject,
  report: takeReport,
  hibernate: async () => (await import("workerd:unsafe")).default.evictAllDurableObjects(),
};

/** The Worker's default export, in which each event is an invocation of its own. */
export function strictHandler(real: Record<string, Handler>): Record<string, Handler> {
  const invoke = (name: string, invocation: Invocation, ...[event, env, ctx]: Parameters<Handler>): unknown => {
    releaseClock();
    return invocations.run(invocation, () => real[name]?.(event, strictEnv(env), ctx));
  };
  const handlers = Object.keys(real).map((name): [string, Handler] => [
    name,
    (...values) => invoke(name, newInvocation(), ...values),
  ]);
  return {
    ...Object.fromEntries(handlers),
    async fetch(event, env, ctx) {
      const request = event as Request;
      const { pathname } = new URL(request.url);
      const command = pathname.startsWith(CONTROL_PATH) && COMMANDS[pathname.slice(CONTROL_PATH.length)];
      if (command) return Response.json((await command(await request.json())) ?? null);

      // Once a request is answered, workerd cancels what it has pending, just as it does when the client goes away.
      const gone = Promise.withResolvers<Response>();
      const disconnect = (): void => gone.resolve(new Response(null, { status: DISCONNECTED }));
      return Promise.race([invoke("fetch", { ...newInvocation(), disconnect }, request, env, ctx), gone.promise]);
    },
  };
}
