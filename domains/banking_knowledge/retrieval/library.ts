import { z } from "zod";
import type { Findings, Message, Setting } from "../../../src/core/index.ts";
import { type Document, memoize, shareShown } from "../../../src/retrieval/documents.ts";
import { policy } from "./policy.ts";

export const DOCUMENTS_FOLDER = "documents/";

const DocumentFile = z.object({ id: z.string(), title: z.string(), content: z.string() });

function readDocument(path: string, text: string): Document {
  try {
    return DocumentFile.parse(JSON.parse(text));
  } catch {
    throw new Error(`${path} must be a JSON object with an id, a title and content.`);
  }
}

/** The knowledge base, by id. The reference takes whatever order its disk lists, which decides ties. */
export const documentsIn: (files: Setting["files"]) => readonly Document[] = memoize((files) =>
  Object.entries(files)
    .filter(([path]) => path.startsWith(DOCUMENTS_FOLDER) && path.endsWith(".json"))
    .map(([path, text]) => readDocument(path, text))
    .sort((a, b) => (a.id < b.id ? -1 : 1)),
);

/** The documents that the task needs. It names each by title or by id. */
export function requiredDocuments({ task, files }: Setting): Document[] {
  const documents = documentsIn(files);
  return (task?.required_documents ?? []).flatMap(
    (name) => documents.findLast(({ title }) => title === name) ?? documents.find(({ id }) => id === name) ?? [],
  );
}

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
