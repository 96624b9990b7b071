import type { Domain } from "../../src/core/domain.ts";
import { Environment, type EnvironmentOptions } from "../../src/core/environment.ts";
import { freeze } from "../../src/core/values/layer.ts";
import { build } from "../../src/core/values/model.ts";
import type { Fields } from "../../src/core/values/value.ts";
import { Wording } from "../../src/core/wording.ts";

export interface SmallEnvironment {
  environment: Environment;
  call(name: string, sent: object | string): Promise<string>;
  /** By path. */
  changes(): Record<string, unknown>;
}

/** An official domain on made-up data and in our own wording, so that it can be tested with no release at hand. */
export async function startSmall(
  domain: Domain,
  data: object,
  { userData = {}, ...options }: EnvironmentOptions & { userData?: object } = {},
): Promise<SmallEnvironment> {
  const { database, userDatabase } = domain;
  const agentDb = freeze(build(database.schema, data)) as Fields;
  const userDb = typeof userDatabase === "object" ? (freeze(build(userDatabase.schema, userData)) as Fields) : null;
  const environment = await Environment.start({ domain, wording: new Wording(), files: {}, agentDb, userDb }, options);
  return {
    environment,
    async call(name, sent) {
      const text = typeof sent === "string" ? sent : JSON.stringify(sent);
      return (await environment.call({ id: "call", requestor: "assistant", name, arguments: text })).content ?? "";
    },
    changes: () =>
      Object.fromEntries(
        environment
          .changes()
          .agent.map((change) => [change.path.join("/"), "value" in change ? change.value : "(removed)"]),
      ),
  };
}
