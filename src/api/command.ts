/** With this header, a command tells a local service who it is. The value is JSON, encoded as a URI component. */
export const COMMAND_HEADER = "tau-edge-command";

/** What that header holds. It passes between two processes of one machine, and is no part of the public API. */
export interface CommandHeader {
  pid: number;
  /** The command's provider variables, which take the place of the service's. */
  variables: Record<string, string>;
  /** For `POST /v1/wake`: the runs and jobs that the command was following in a service that has ended. */
  following?: string[];
  /** For `POST /v1/wake`: the command has ended, so its runs stop. */
  hasEnded?: boolean;
}
