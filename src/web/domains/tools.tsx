import type { ReactNode } from "react";
import type { ToolDocument } from "../../api/domains.ts";
import type { DomainDetail } from "../../client/index.ts";
import { plural } from "../ui/format.ts";
import { Card, Facts } from "../ui/page.tsx";

interface Parameters {
  properties?: Record<string, { type?: string; description?: string }>;
  required?: string[];
}

export function Tools({ domain }: { domain: DomainDetail }): ReactNode {
  const sides = { "The agent's tools": domain.tools, "The customer's tools": domain.user_tools };
  return Object.entries(sides).map(
    ([title, tools]) =>
      tools.length > 0 && (
        <Card key={title} title={title} aside={plural(tools.length, "tool")} flush>
          {tools.map((tool) => (
            <Tool key={tool.function.name} tool={tool.function} />
          ))}
        </Card>
      ),
  );
}

function Tool({ tool }: { tool: ToolDocument["function"] }): ReactNode {
  const { properties = {}, required = [] } = tool.parameters as Parameters;
  const items = Object.entries(properties).map(([name, { type, description }]): [string, ReactNode] => [
    name,
    <span key={name}>
      {description}{" "}
      <span className="muted">{[type, !required.includes(name) && "optional"].filter(Boolean).join(", ")}</span>
    </span>,
  ]);
  return (
    <div className="list-item columns tool">
      <div>
        <h3 className="mono">{tool.name}</h3>
        <p className="muted">{tool.description}</p>
      </div>
      <Facts items={items} />
    </div>
  );
}
