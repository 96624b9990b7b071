import type { Findings, Message, Setting } from "../../../src/core/index.ts";
import { shareShown } from "../../../src/retrieval/documents.ts";
import { documentsIn, requiredDocuments } from "./library.ts";
import { policy } from "./policy.ts";

/** Which of the task's documents reached the agent, in its policy or in a tool's reply. */
export function findings(setting: Setting, messages: readonly Message[]): Findings {
  const required = [...new Set(requiredDocuments(setting))];
  if (required.length === 0) return {};
  const replies = messages.flatMap((message) =>
    message.role === "tool" && message.requestor === "assistant" ? (message.content ?? []) : [],
  );
  const texts = [policy(setting), ...replies];
  const shares = required.map((document) => shareShown(document, documentsIn(setting.files), texts));
  const idsWhere = (test: (share: number) => boolean) =>
    required.filter((_, at) => test(shares[at] ?? 0)).map(({ id }) => id);
  return {
    required_documents: {
      seen: idsWhere((share) => share > 0),
      not_seen: idsWhere((share) => share === 0),
      seen_in_part: idsWhere((share) => share > 0 && share < 1),
    },
  };
}
