// One reply in each protocol, whole and as a stream: a signed thought, "Let me sée." and a call of `find` with
// {"id": "A1"}. It read 1,000 tokens, 400 of them from the cache, and wrote 50.
import { crc32 } from "node:zlib";

export const SIGNATURE = "c2lnbmVk";
const [START, END] = ['{"id":', '"A1"}'];
const input = { id: "A1" };

export const sse = (...events: unknown[]) =>
  events.map((event) => Buffer.from(`data: ${typeof event === "string" ? event : JSON.stringify(event)}\n\n`));

export function awsFrame(type: string, payload: object, kind = "event") {
  const header = (name: string, value: string) =>
    Buffer.concat([
      Buffer.from([name.length]),
      Buffer.from(name),
      Buffer.from([7, 0, value.length]),
      Buffer.from(value),
    ]);
  const word = (value: number) => Buffer.from(value.toString(16).padStart(8, "0"), "hex");
  const headers = Buffer.concat([header(`:${kind}-type`, type), header(":message-type", kind)]);
  const body = Buffer.from(JSON.stringify(payload));
  const lengths = Buffer.concat([word(16 + headers.length + body.length), word(headers.length)]);
  const message = Buffer.concat([lengths, word(crc32(lengths)), headers, body]);
  return Buffer.concat([message, word(crc32(message))]);
}

const chatUsage = { prompt_tokens: 1000, completion_tokens: 50, prompt_tokens_details: { cached_tokens: 400 } };
const signed = { id: "c1", type: "function", extra_content: { google: { thought_signature: SIGNATURE } } };
export const chunk = (delta: object, finish_reason: string | null = null) => ({
  choices: [{ index: 0, delta, finish_reason }],
});
export const completion = (message: object, finish_reason = "stop") => ({
  choices: [{ index: 0, message, finish_reason }],
});

const output = [
  { type: "reasoning", id: "rs_1", summary: [{ type: "summary_text", text: "Hmm." }], encrypted_content: SIGNATURE },
  { type: "message", role: "assistant", content: [{ type: "output_text", text: "Let me sée." }] },
  { type: "function_call", id: "fc_1", call_id: "c1", name: "find", arguments: START + END },
];
const response = {
  status: "completed",
  error: null,
  output,
  usage: { input_tokens: 1000, output_tokens: 50, input_tokens_details: { cached_tokens: 400 } },
};

const claudeUsage = {
  input_tokens: 600,
  cache_read_input_tokens: 400,
  cache_creation_input_tokens: 0,
  output_tokens: 50,
};
const claudeOutput = { output_tokens: 50, output_tokens_details: { thinking_tokens: 20 } };
const block = (index: number, content_block: object, ...deltas: object[]) => [
  { type: "content_block_start", index, content_block },
  ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
  { type: "content_block_stop", index },
];

const thought = { text: "Hmm.", thought: true };
const geminiCall = { functionCall: { id: "c1", name: "find", args: input }, thoughtSignature: SIGNATURE };
const generation = (parts: object[]) => ({ candidates: [{ content: { role: "model", parts } }] });
const lastGeneration = (parts: object[]) => ({
  candidates: [{ content: { role: "model", parts }, finishReason: "STOP" }],
  usageMetadata: {
    promptTokenCount: 1000,
    cachedContentTokenCount: 400,
    candidatesTokenCount: 30,
    thoughtsTokenCount: 20,
  },
});

const converseUsage = { inputTokens: 600, cacheReadInputTokens: 400, outputTokens: 50 };
const converseDelta = (contentBlockIndex: number, delta: object) =>
  awsFrame("contentBlockDelta", { contentBlockIndex, delta });

const ollamaCall = { tool_calls: [{ function: { name: "find", arguments: input } }] };
const ollamaEnd = { done: true, done_reason: "stop", prompt_eval_count: 1000, eval_count: 50 };

export const REPLIES = {
  ollama: {
    whole: { message: { role: "assistant", thinking: "Hmm.", content: "Let me sée.", ...ollamaCall }, ...ollamaEnd },
    stream: [
      ...[{ thinking: "Hmm." }, { content: "Let me " }, { content: "sée." }, ollamaCall].map((part) => ({
        message: { role: "assistant", content: "", ...part },
        done: false,
      })),
      { message: { role: "assistant", content: "" }, ...ollamaEnd },
    ].map((line) => Buffer.from(`${JSON.stringify(line)}\n`)),
  },
  chat: {
    whole: {
      ...completion({
        content: "Let me sée.",
        reasoning_content: "Hmm.",
        tool_calls: [{ ...signed, function: { name: "find", arguments: START + END } }],
      }),
      usage: chatUsage,
    },
    stream: sse(
      chunk({ reasoning_content: "Hm" }),
      chunk({ reasoning_content: "m.", content: "Let me " }),
      chunk({ content: "sée." }),
      chunk({ tool_calls: [{ index: 0, ...signed, function: { name: "find", arguments: START } }] }),
      chunk({ tool_calls: [{ index: 0, function: { arguments: END } }] }),
      chunk({}, "tool_calls"),
      { choices: [], usage: chatUsage },
      "[DONE]",
    ),
  },
  responses: {
    whole: response,
    stream: sse(
      { type: "response.created", response: { status: "in_progress", output: [] } },
      ...output.map((item) => ({ type: "response.output_item.done", item })),
      { type: "response.completed", response },
    ),
  },
  anthropic: {
    whole: {
      content: [
        { type: "thinking", thinking: "Hmm.", signature: SIGNATURE },
        { type: "text", text: "Let me sée." },
        { type: "tool_use", id: "c1", name: "find", input },
      ],
      stop_reason: "tool_use",
      usage: { ...claudeUsage, ...claudeOutput },
    },
    stream: sse(
      { type: "message_start", message: { content: [], usage: { ...claudeUsage, output_tokens: 1 } } },
      { type: "ping" },
      ...block(
        0,
        { type: "thinking", thinking: "" },
        { type: "thinking_delta", thinking: "Hmm." },
        { type: "signature_delta", signature: SIGNATURE },
      ),
      ...block(
        1,
        { type: "text", text: "" },
        { type: "text_delta", text: "Let me " },
        { type: "text_delta", text: "sée." },
      ),
      ...block(
        2,
        { type: "tool_use", id: "c1", name: "find", input: {} },
        { type: "input_json_delta", partial_json: START },
        { type: "input_json_delta", partial_json: END },
      ),
      { type: "message_delta", delta: { stop_reason: "tool_use" }, usage: claudeOutput },
      { type: "message_stop" },
    ),
  },
  gemini: {
    whole: lastGeneration([thought, { text: "Let me sée." }, geminiCall]),
    stream: sse(
      generation([thought]),
      generation([{ text: "Let me " }]),
      generation([{ text: "sée." }]),
      lastGeneration([geminiCall]),
    ),
  },
  bedrock: {
    whole: {
      output: {
        message: {
          content: [
            { reasoningContent: { reasoningText: { text: "Hmm.", signature: SIGNATURE } } },
            { text: "Let me sée." },
            { toolUse: { toolUseId: "c1", name: "find", input } },
          ],
        },
      },
      stopReason: "tool_use",
      usage: converseUsage,
    },
    stream: [
      awsFrame("messageStart", { role: "assistant" }),
      converseDelta(0, { reasoningContent: { text: "Hmm." } }),
      converseDelta(0, { reasoningContent: { signature: SIGNATURE } }),
      converseDelta(1, { text: "Let me sée." }),
      awsFrame("contentBlockStart", { contentBlockIndex: 2, start: { toolUse: { toolUseId: "c1", name: "find" } } }),
      converseDelta(2, { toolUse: { input: START } }),
      converseDelta(2, { toolUse: { input: END } }),
      awsFrame("messageStop", { stopReason: "tool_use" }),
      awsFrame("metadata", { usage: converseUsage }),
    ],
  },
};
