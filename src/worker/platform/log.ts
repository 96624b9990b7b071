type Level = "info" | "warn" | "error";

/** Whatever concerns a run has its `run_id`, so that one filter finds all of it. Never a key or a message's text. */
interface Fields {
  run_id?: string | undefined;
  error?: unknown;
  [name: string]: unknown;
}

function writer(level: Level): (event: string, fields?: Fields) => void {
  return (event, { error, ...fields } = {}) => {
    const failure = error !== undefined && { error: String(error), stack: (error as Error | null)?.stack };
    console[level](JSON.stringify({ time: new Date().toISOString(), level, event, ...fields, ...failure }));
  };
}

/** Writes one line of JSON an event. */
export const log = { info: writer("info"), warn: writer("warn"), error: writer("error") };

/** For `catch`, where a failure is worth a line and must not stop the work. */
export function logFailure(event: string, fields?: Fields): (error: unknown) => void {
  return (error) => log.error(event, { ...fields, error });
}
