import { z } from "zod";
import type { Setting } from "../../../src/core/index.ts";
import { type Document, memoize } from "../../../src/retrieval/documents.ts";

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
