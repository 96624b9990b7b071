import { firstSet, type ModelArguments, type Variables } from "./arguments.ts";
import { EndpointError } from "./errors.ts";
import type { ModelName } from "./names.ts";

export interface Address {
  baseUrl: string;
  baseUrlSource: "default" | "variables" | "arguments";
}

export function awsRegion(own: ModelArguments, variables: Variables): string | undefined {
  return own.aws_region_name || firstSet(variables, ["AWS_REGION_NAME", "AWS_REGION", "AWS_DEFAULT_REGION"]);
}

/** The defaults are the reference's: Gemini 3 is served only globally. */
export function vertexLocation(model: string, own: ModelArguments, variables: Variables): string {
  const given = own.vertex_location || firstSet(variables, ["VERTEXAI_LOCATION", "VERTEX_LOCATION"]);
  return given ?? (/^gemini-[3-9]/.test(model) ? "global" : "us-central1");
}

/** A value that becomes part of a URL, where it must not be able to name another host or path. */
export function urlPart(name: string, value: string): string {
  if (/^[\w-]+$/.test(value)) return value;
  throw new EndpointError(`${name} may hold only letters, digits and hyphens.`);
}

function defaultUrl(name: string, { row, model }: ModelName, own: ModelArguments, variables: Variables): string {
  const missing = (variable: string | undefined) =>
    new EndpointError(`There is no address for ${name}. Set ${variable}, or give api_base in the model's arguments.`);
  if (!row.url) throw missing(row.urlVariables[0]);
  const derived: Variables = {
    AWS_REGION_NAME: awsRegion(own, variables),
    VERTEXAI_LOCATION: vertexLocation(model, own, variables),
  };
  const url = row.url.replace(/\{(\w+)\}/g, (_, variable: string) => {
    const value = derived[variable] ?? firstSet(variables, [variable]);
    if (!value) throw missing(variable);
    return urlPart(variable, value);
  });
  return url.replace("//global-aiplatform.", "//aiplatform.");
}

function checkedUrl(name: string, given: string, suffix = ""): string {
  const url = URL.parse(given);
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password || url.search || url.hash) {
    throw new EndpointError(
      `The api_base of ${name} is not a URL such as https://host/v1, with no user name and no query.`,
    );
  }
  const base = url.href.replace(/\/+$/, "").replace(/\/(chat\/completions|responses|api\/chat)$/, "");
  return base.endsWith(suffix) ? base : base + suffix;
}

/** Where a model is called. Throws an `EndpointError` that names the remedy. */
export function addressOf(name: string, parsed: ModelName, own: ModelArguments, variables: Variables): Address {
  const argument = own.api_base || own.base_url || own.aws_bedrock_runtime_endpoint;
  const given = argument || firstSet(variables, parsed.row.urlVariables);
  if (!given) return { baseUrl: defaultUrl(name, parsed, own, variables), baseUrlSource: "default" };
  return { baseUrl: checkedUrl(name, given, parsed.row.suffix), baseUrlSource: argument ? "arguments" : "variables" };
}
