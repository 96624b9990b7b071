// Runs in the sandbox, before the domain's own modules.
import type { Called } from "./protocol.ts";

let first: Called["impurity"] = null;

/** Returns and clears the first recorded use of the clock or of randomness. */
export function takeImpurity(): Called["impurity"] {
  const taken = first;
  first = null;
  return taken;
}

function note(source: string): void {
  first ??= { source, stack: new Error().stack ?? "" };
}

function watch<Owner extends object>(owner: Owner, method: keyof Owner & string, name: string): void {
  const original = owner[method] as (...args: unknown[]) => unknown;
  const value = (...args: unknown[]) => {
    note(`${name}.${method}()`);
    return original.apply(owner, args);
  };
  Object.defineProperty(owner, method, { value });
}

/**
 * Records uses of the clock and of randomness, which would make a replay differ. Disables timers, with which work could
 * outlive its tool call.
 */
export function watchGlobals(): void {
  watch(Math, "random", "Math");
  watch(Date, "now", "Date");
  watch(performance, "now", "performance");
  watch(crypto, "randomUUID", "crypto");
  watch(crypto, "getRandomValues", "crypto");
  globalThis.Date = new Proxy(Date, {
    construct(target, args, newTarget) {
      if (args.length === 0) note("new Date()");
      return Reflect.construct(target, args, newTarget);
    },
  });
  // The runtime's console reads the clock, which must not be blamed on the domain.
  for (const method of ["debug", "log", "info", "warn", "error"] as const) {
    const write = console[method];
    console[method] = (...values: unknown[]) => {
      const before = first;
      write(...values);
      first = before;
    };
  }
  for (const name of ["setTimeout", "setInterval"]) {
    const value = () => {
      throw new Error(`${name} is not available: a domain's code cannot wait`);
    };
    Object.defineProperty(globalThis, name, { value });
  }
}
