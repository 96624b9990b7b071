export interface Place {
  /** Relative to the domain's folder. */
  file: string;
  line: number;
}

/** A problem in a domain's folder. A warning comes from a heuristic, and may be what the author meant. */
export interface Diagnostic extends Place {
  level: "error" | "warning";
  kind: string;
  message: string;
}

export const errorAt = (place: Place, kind: string, message: string): Diagnostic => ({
  ...place,
  level: "error",
  kind,
  message,
});

export const warningAt = (place: Place, kind: string, message: string): Diagnostic => ({
  ...place,
  level: "warning",
  kind,
  message,
});

/** The folder cannot be made into a domain. */
export class FolderError extends Error {
  readonly diagnostics: Diagnostic[];

  constructor(...diagnostics: Diagnostic[]) {
    super(diagnostics.map(({ file, line, message }) => `${file}:${line}: ${message}`).join("\n"));
    this.diagnostics = diagnostics;
  }
}
