import { createMcpHandler, McpServer, type Tool } from "@modelcontextprotocol/server";
import packageJson from "../../package.json" with { type: "json" };
import type { ToolSpec } from "../core/tool-spec.ts";
import type { ToolOutcome } from "./mcp-queue.ts";

/** One simulation's tools. */
export interface Toolbox {
  tools: ToolSpec[];
  call(name: string, args: string): Promise<ToolOutcome>;
}

function mcpTool({ function: { name, description, parameters } }: ToolSpec): Tool {
  return { name, description, inputSchema: { ...parameters, type: "object" } };
}

/** Answers one request of streamable HTTP. There is no session: the simulation's log is the only state. */
export function serveMcp(request: Request, toolbox: Toolbox): Promise<Response> {
  return createMcpHandler(() => {
    const mcp = new McpServer({ name: "tau-edge", version: packageJson.version });
    // Registered tools would be checked by the SDK, and a wrong call must reach the environment and count as an error.
    mcp.server.registerCapabilities({ tools: {} });
    mcp.server.setRequestHandler("tools/list", () => ({ tools: toolbox.tools.map(mcpTool) }));
    mcp.server.setRequestHandler("tools/call", async ({ params }) => {
      const { content, error } = await toolbox.call(params.name, JSON.stringify(params.arguments ?? {}));
      return { content: [{ type: "text", text: content }], isError: error };
    });
    return mcp;
  }).fetch(request);
}
