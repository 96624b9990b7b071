// What a domain is written against.

export type { Context, Domain, Setting, TaskFunction, Tool, Toolkit } from "./domain.ts";
export { defineDomain, fileText, toolkit } from "./domain.ts";
export { comparable, foldsLookUps, soleMatch, storedKey } from "./language/fold.ts";
export { hasFixedScenario, inLocalCurrency, localFee, regionOf } from "./language/localisation.ts";
export type { Message } from "./messages.ts";
export type { Findings, Retrieval, SearchModels, SearchServices } from "./retrieval.ts";
export type { Task } from "./tasks.ts";
export { dedent, isRequired, toolSpec } from "./tool-spec.ts";
export { inOrder } from "./values/layer.ts";
export { build, definitionOf, dump } from "./values/model.ts";
export { parseJson } from "./values/parse.ts";
export { dumps, equals, fixed, floatText, repr, round, str, typeName } from "./values/python.ts";
export { validated } from "./values/validation.ts";
export type { Fields, Value } from "./values/value.ts";
export { Float, find, float, isFields } from "./values/value.ts";
export type { Say } from "./wording.ts";
export { Refusal, refusal } from "./wording.ts";
