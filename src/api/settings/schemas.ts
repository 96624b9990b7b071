// The schema of each type of setting, and the schemas of requests and stored runs that the table's rows make of them.
import { z } from "zod";
import { LanguageCode, LanguagePack, withoutEmptyFields } from "../../core/language/pack.ts";
import { Persona, PersonaRequest } from "../../core/persona.ts";
import { RetrievalOptions } from "../../core/retrieval.ts";
import { AgentKind, Task } from "../../core/tasks.ts";
import { CASCADED_CONFIGS, SPEECH_PROVIDERS, SpeechComplexity, VOICE_PROVIDERS } from "../../core/voice.ts";
import { LIMITS } from "../limits.ts";
import { defaultText, type SettingName, type Settings, settingOf, settingsWhere } from "./table.ts";

const name = z.string().min(1).max(200);
const modelArgs = z.record(z.string(), z.unknown());
const secretText = z.string().trim().max(LIMITS.secretCharacters);

export const ReleaseName = z.string().trim().min(1).max(100);
export const TaskId = z.union([Task.shape.id, z.int().transform(String)]);

const OUR_HEADERS = /^(host|content-(type|length)|transfer-encoding|connection|idempotency-key|webhook-.*)$/i;

const AgentHeaders = z
  .record(z.string(), secretText.regex(/^[\t\x20-\x7e]*$/, "A header's value is one line of ASCII"))
  .refine((headers) => Object.keys(headers).length <= 32, "Give at most 32 headers")
  .refine(
    (headers) => Object.keys(headers).every((header) => /^[\w!#$%&'*+.^`|~-]{1,200}$/.test(header)),
    "A header's name has only letters, digits and dashes",
  )
  .refine(
    (headers) => !Object.keys(headers).some((header) => OUR_HEADERS.test(header)),
    "Host, Content-Type, Content-Length, Connection, Idempotency-Key and Webhook-* are set by tau-edge",
  );

const PROVIDER_LIMIT_FORM = `Write it like "openai=40,gemini=20", with caps from 1 to ${LIMITS.concurrency}`;
const ProviderLimits = z.record(z.string().max(100), z.int().min(1).max(LIMITS.concurrency));
const ProviderLimitText = z
  .string()
  .max(1000)
  .refine(
    (text) => text.split(",").every((part) => /^([\w.-]+\s*=\s*[1-9]\d*)?$/.test(part.trim())),
    PROVIDER_LIMIT_FORM,
  )
  .transform((text): Record<string, number> => {
    const pairs = [...text.matchAll(/([\w.-]+)\s*=\s*(\d+)/g)];
    return Object.fromEntries(pairs.map(([, provider = "", limit]) => [provider.toLowerCase(), Number(limit)]));
  })
  .pipe(ProviderLimits);

/** What a request may give for each type. A row's `min` and `max` narrow a number. */
const TYPES = {
  name,
  model: name,
  switch: z.boolean(),
  /** Unlike a switch, it is stored when false. */
  boolean: z.boolean(),
  integer: z.int(),
  count: z.int().min(1),
  seconds: z.number().positive(),
  delay: z.number().min(0).max(600),
  dollars: z.number().positive(),
  price: z.number().min(0),
  share: z.number().min(0).max(1),
  arguments: modelArgs,
  address: z
    .url({ protocol: /^(http|ws)s?$/ })
    .max(2000)
    .refine((text) => !/^[^/]*\/\/[^/]*@|[?&](api[_-]?)?(key|token)=/i.test(text), "An address must hold no key"),
  // YAML reads an unquoted 2.0 as a number.
  release: z.union([ReleaseName, z.number().positive().transform(String)]),
  taskIds: z.array(TaskId).min(1),
  prompt: z.string().trim().min(1).max(LIMITS.promptCharacters),
  agentKind: AgentKind,
  userKind: z.enum(["user_simulator", "dummy_user"]),
  persona: PersonaRequest,
  scorer: z.enum(["substring", "semantic"]),
  judge: z.strictObject({ model: name.nullish(), model_args: modelArgs.nullish() }),
  language: LanguageCode,
  languagePack: z.preprocess(
    withoutEmptyFields<z.input<typeof LanguagePack>>,
    LanguagePack.refine(
      (pack) => JSON.stringify(pack).length <= LIMITS.languageBytes,
      `A language may have ${LIMITS.languageBytes} characters`,
    ),
  ),
  retrievalOptions: RetrievalOptions,
  agentUrl: secretText
    .refine((text) => /^https?:$/.test(URL.parse(text)?.protocol ?? ""), "Give an http:// or https:// address")
    .refine((text) => !URL.parse(text)?.username && !URL.parse(text)?.password, "Put credentials in agent_headers"),
  headers: AgentHeaders,
  signingSecret: z
    .string()
    .trim()
    .regex(
      /^whsec_([A-Za-z0-9+/]{4}){8,32}([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$/,
      "Give whsec_ and 24 to 96 bytes in base64",
    ),
  agentProtocol: z.enum(["http", "a2a", "pull"]),
  voiceProvider: z.enum(VOICE_PROVIDERS),
  cascade: z.enum(CASCADED_CONFIGS),
  complexity: SpeechComplexity,
  speechProvider: z.enum([...SPEECH_PROVIDERS, "builtin"]),
  strategy: z.enum(["agent_directed", "scaffolded"]),
  providerLimits: z.union([ProviderLimitText, ProviderLimits], PROVIDER_LIMIT_FORM),
  logMode: z.enum(["all", "latest"]),
};
export type SettingType = keyof typeof TYPES;

/** What a run stores. An imported run may hold a value that no request could give. */
const STORED_TYPES = {
  ...TYPES,
  name: z.string(),
  model: z.string(),
  count: z.int(),
  prompt: z.string(),
  persona: Persona,
  judge: z.object({ model: z.string(), model_args: modelArgs }),
  language: z.string(),
  languagePack: LanguagePack,
  retrievalOptions: RetrievalOptions.loose(),
  providerLimits: z.record(z.string(), z.int()),
};

type Nullish<Schema extends z.ZodType> = z.ZodOptional<z.ZodNullable<Schema>>;
type RequestShape<Names extends SettingName> = { [Name in Names]: Nullish<(typeof TYPES)[Settings[Name]["type"]]> };

type Stored<Row, Schema extends z.ZodType> = Row extends { stored: "always" } | { control: true }
  ? Row extends { default: unknown }
    ? Schema
    : z.ZodNullable<Schema>
  : Nullish<Schema>;
type StoredShape<Names extends SettingName> = {
  [Name in Names]: Stored<Settings[Name], (typeof STORED_TYPES)[Settings[Name]["type"]]>;
};

function descriptionOf(setting: SettingName): string {
  const { description, help } = settingOf(setting);
  const text = description ?? help.replace(/--([a-z-]+)/g, (_, flag) => `\`${flag.replaceAll("-", "_")}\``);
  // A help that begins with a value, such as `openai`, keeps its case.
  return `${/^\w+,/.test(text) ? text : text.charAt(0).toUpperCase() + text.slice(1)}.`;
}

function requestField(setting: SettingName): z.ZodType {
  const row = settingOf(setting);
  let schema: z.ZodType = TYPES[row.type];
  if (schema instanceof z.ZodNumber && row.min !== undefined) schema = schema.min(row.min);
  if (schema instanceof z.ZodNumber && row.max !== undefined) schema = schema.max(row.max);
  const unit = row.type === "seconds" || row.type === "delay" ? " In seconds." : "";
  const usual = defaultText(row);
  return schema.nullish().describe(`${descriptionOf(setting)}${unit}${usual ? ` Default: ${usual}.` : ""}`);
}

/** These settings as the optional fields of a request. */
export function requestShape<Name extends SettingName>(names: Name[]): RequestShape<Name> {
  return Object.fromEntries(names.map((setting) => [setting, requestField(setting)])) as RequestShape<Name>;
}

function storedField(setting: SettingName): z.ZodType {
  const row = settingOf(setting);
  const schema: z.ZodType = STORED_TYPES[row.type];
  if (row.stored !== "always" && !row.control) return schema.nullish();
  return row.default === undefined ? schema.nullable() : schema;
}

/** These settings as a run stores and shows them. */
export function storedShape<Name extends SettingName>(names: Name[]): StoredShape<Name> {
  return Object.fromEntries(names.map((setting) => [setting, storedField(setting)])) as StoredShape<Name>;
}

/** How a team's own agent is reached. These are encrypted, never shown, and deleted when the run ends. */
export const OwnAgentSecrets = z.object(requestShape(settingsWhere({ secret: "value" })));
export type OwnAgentSecrets = z.infer<typeof OwnAgentSecrets>;

/** The fields of a request that say how communicated information is checked. */
export const CommunicateFields = z.object(requestShape(["communicate_scorer", "communicate_judge"]));
export type CommunicateFields = z.infer<typeof CommunicateFields>;
