import { useMutation, useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import type { Scope } from "../../api/tenants.ts";
import type { Identity, Key } from "../../client/index.ts";
import { client } from "../app/service.ts";
import { Field } from "../ui/form.tsx";
import { dateTime, NONE } from "../ui/format.ts";
import { Card, Table } from "../ui/page.tsx";
import { Empty, Loaded, Notice } from "../ui/states.tsx";
import { Copyable } from "../ui/text.tsx";
import { ConfirmButton, everyPage, refresh, submitted, TEAM } from "./shared.tsx";

const DAY_MS = 86_400_000;

export function Keys({ caller }: { caller: Identity }): ReactNode {
  const queryFn = async () => (await everyPage((cursor) => client.keys.list({ cursor }))).flatMap(({ keys }) => keys);
  const query = useQuery({ queryKey: [TEAM, "keys"], queryFn });
  return (
    <>
      <NewKey namesTenant={caller.key_id === null} />
      <Card title="All keys" flush>
        <Loaded query={query}>
          {(keys) =>
            keys.length === 0 ? (
              <Empty title="There are no keys yet">A tenant's first key creates it.</Empty>
            ) : (
              <Table label="Keys" head={["Key", "Tenant", "Name", "Scope", "Made", "Status", "Action"]}>
                {keys.map((key) => (
                  <KeyRow key={key.id} entry={key} isOwn={key.id === caller.key_id} />
                ))}
              </Table>
            )
          }
        </Loaded>
      </Card>
    </>
  );
}

function KeyRow({ entry, isOwn }: { entry: Key; isOwn: boolean }): ReactNode {
  const { id, expires_at, revoked_at } = entry;
  const ended = revoked_at ? "revoked" : expires_at && Date.parse(expires_at) <= Date.now() ? "expired" : undefined;
  const consequence = isOwn ? "You are signed in with it, and will be signed out." : "Whatever uses it stops working.";
  return (
    <tr>
      <td className="mono">
        {id}
        {entry.created_by && <div className="muted">made by {entry.created_by}</div>}
      </td>
      <td>{entry.tenant}</td>
      <td>{entry.name ?? NONE}</td>
      <td>{entry.scopes.at(-1)}</td>
      <td className="nowrap">{dateTime(entry.created_at)}</td>
      <td>
        <span className={ended ? "badge" : "badge pass"}>
          {ended ?? (expires_at ? `until ${dateTime(expires_at)}` : "active")}
        </span>
      </td>
      <td>
        {!ended && (
          <ConfirmButton verb="Revoke" name={id} consequence={consequence} remove={() => client.keys.revoke(id)} />
        )}
      </td>
    </tr>
  );
}

function NewKey({ namesTenant }: { namesTenant: boolean }): ReactNode {
  // With `gcTime: 0`, the new key is dropped from memory when this view unmounts.
  const made = useMutation({ mutationFn: client.keys.create, onSuccess: refresh, gcTime: 0 });
  const onSubmit = submitted((field) => {
    const days = Number(field("days"));
    const expires_at = days ? new Date(Date.now() + days * DAY_MS).toISOString() : null;
    made.mutate({ tenant: field("tenant"), name: field("name"), scopes: [field("scope") as Scope], expires_at });
  });
  return (
    <Card title="Make a key">
      <form className="stack" onSubmit={onSubmit}>
        <div className="fields">
          {namesTenant && (
            <Field label="Tenant" hint="Created if it is new">
              <input name="tenant" required />
            </Field>
          )}
          <Field label="Name" hint="What it is for">
            <input name="name" />
          </Field>
          <Field label="Scope">
            <select name="scope" defaultValue="run">
              <option value="read">Read</option>
              <option value="run">Read and run</option>
              <option value="administer">Read, run and administer</option>
            </select>
          </Field>
          <Field label="Days until it expires" hint="Empty for never">
            <input name="days" type="number" min={1} max={36_500} />
          </Field>
        </div>
        {made.error && <Notice tone="fail">{made.error.message}</Notice>}
        {made.data && (
          <Notice tone="info">
            <p>Copy the key of {made.data.tenant} now. It is not shown again.</p>
            <Copyable text={made.data.key} label="the key" />
          </Notice>
        )}
        <div className="row">
          <button type="submit" className="button primary" disabled={made.isPending}>
            Make the key
          </button>
        </div>
      </form>
    </Card>
  );
}
