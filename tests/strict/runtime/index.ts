// The harness inside workerd. Importing it replaces the isolate's clock, timers and `fetch`.
import { installClock } from "./clock.ts";
import { countSubrequest } from "./invocation.ts";
import { watchTimers } from "./write-rate.ts";

export { strictHandler } from "./handler.ts";
export { strictObject } from "./objects.ts";
export { configure } from "./rules.ts";

installClock();
watchTimers();

const realFetch = globalThis.fetch;
globalThis.fetch = async (input, init) => {
  countSubrequest("fetch");
  return realFetch(input, init);
};
