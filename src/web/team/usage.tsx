import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { QUOTAS, quotaText } from "../../api/text.ts";
import type { Allowance, Identity } from "../../client/index.ts";
import { client } from "../app/service.ts";
import { count, dollars } from "../ui/format.ts";
import { Card, Stat, Table } from "../ui/page.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { everyPage, TEAM, useTenantChoice } from "./shared.tsx";

export function Usage({ caller }: { caller: Identity }): ReactNode {
  const { tenant, menu } = useTenantChoice(caller, "All tenants");
  const allowance = useQuery({ queryKey: [TEAM, "quotas", tenant], queryFn: () => client.usage.quotas(tenant) });
  const months = useQuery({
    queryKey: [TEAM, "usage", tenant],
    queryFn: async () =>
      (await everyPage((cursor) => client.usage.months({ cursor }, tenant))).flatMap(({ usage }) => usage),
  });
  return (
    <>
      <Card title={`Now, for ${tenant ?? caller.tenant}`} aside={menu}>
        <Loaded query={allowance}>{(data) => <Quotas {...data} />}</Loaded>
      </Card>
      <Card title="By month" aside="In UTC. Spend leaves out calls whose price is unknown" flush>
        <Loaded query={months}>
          {(rows) =>
            rows.length === 0 ? (
              <Empty title="Nothing has been run yet" />
            ) : (
              <Table label="Usage by month" head={["Month", "Tenant", ">Runs", ">Trials", ">Spend"]}>
                {rows.map((row) => (
                  <tr key={`${row.month}/${row.tenant}`}>
                    <td>{row.month}</td>
                    <td>{row.tenant}</td>
                    <td className="number">{count(row.runs)}</td>
                    <td className="number">{count(row.trials)}</td>
                    <td className="number">{dollars(row.spend)}</td>
                  </tr>
                ))}
              </Table>
            )
          }
        </Loaded>
      </Card>
    </>
  );
}

function Quotas({ quotas, used, grants }: Allowance): ReactNode {
  return (
    <div className="stack">
      <dl className="stats">
        {QUOTAS.map(([name, label]) => {
          const quota = quotas[name];
          if (name === "requests_per_minute")
            return quota !== undefined && <Stat key={name} label={label} value={count(quota)} note="at most" />;
          const note =
            quota === undefined ? (
              "no quota"
            ) : (
              <>
                <meter aria-label={label} value={used[name]} max={quota} /> of {quotaText(name, quota)}
              </>
            );
          return <Stat key={name} label={label} value={quotaText(name, used[name])} note={note} />;
        })}
      </dl>
      {grants.length > 0 && <p className="muted">The deployment's keys serve it for: {grants.join(", ")}.</p>}
    </div>
  );
}
