import { defineDomain, fileText } from "tau-edge/domain";
import { App, Db } from "./state.ts";
import { functions, tools, userFunctions, userTools } from "./tools.ts";

export default defineDomain({
  name: "my-domain",
  about: "The help desk of a bike hire scheme",
  files: ["policy.md"],
  policy: (setting) => fileText(setting, "policy.md"),
  database: { file: "db.json", schema: Db },
  tools,
  functions,
  // What the customer holds and can do. If they only talk, leave these three out.
  userDatabase: { file: "user_db.json", schema: App },
  userTools,
  userFunctions,
});
