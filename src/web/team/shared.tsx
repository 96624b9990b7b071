import { useMutation, useQuery } from "@tanstack/react-query";
import { type FormEvent, type ReactNode, useState } from "react";
import { allPages, type Identity } from "../../client/index.ts";
import { cache, client } from "../app/service.ts";
import { Dialog, Select } from "../ui/form.tsx";
import { useUrlState } from "../ui/hooks.ts";
import { Notice } from "../ui/states.tsx";

/** Every query of these views begins with this, so that a change refreshes them all. */
export const TEAM = "team";

export const refresh = (): Promise<void> => cache.invalidateQueries({ queryKey: [TEAM] });

export function everyPage<Page extends { next: string | null }>(
  read: (cursor: string | undefined) => Promise<Page>,
): Promise<Page[]> {
  return Array.fromAsync(allPages(read));
}

/** The tenant that the administrator has chosen, and the menu to choose with. A tenant's key gets neither. */
export function useTenantChoice(caller: Identity, none: string): { tenant: string | undefined; menu: ReactNode } {
  const [{ tenant: chosen }, change] = useUrlState({ tenant: "" });
  const enabled = caller.key_id === null;
  const queryFn = () => everyPage((cursor) => client.tenants.list({ cursor }));
  const { data = [] } = useQuery({ queryKey: [TEAM, "tenants"], queryFn, enabled });
  const options = data.flatMap(({ tenants }) => tenants.map(({ name }) => [name, name] as const));
  return {
    tenant: (enabled && chosen) || undefined,
    menu: enabled && (
      <Select
        label="Tenant"
        value={chosen}
        options={[["", none], ...options]}
        onChange={(tenant) => change({ tenant })}
      />
    ),
  };
}

/** A form's handler, given each field's text by its name. */
export function submitted(
  send: (field: (name: string) => string | undefined) => void,
): (event: FormEvent<HTMLFormElement>) => void {
  return (event) => {
    event.preventDefault();
    const form = new FormData(event.currentTarget);
    send((name) => String(form.get(name) ?? "").trim() || undefined);
  };
}

interface ConfirmButtonProps {
  verb: string;
  name: string;
  consequence: string;
  remove: () => Promise<unknown>;
}

/** A button for what cannot be undone, which asks first. */
export function ConfirmButton({ verb, name, consequence, remove }: ConfirmButtonProps): ReactNode {
  const [isAsking, setAsking] = useState(false);
  const removal = useMutation({ mutationFn: remove, onSuccess: refresh });
  return (
    <>
      <button type="button" className="button quiet" aria-label={`${verb} ${name}`} onClick={() => setAsking(true)}>
        {verb}
      </button>
      {isAsking && (
        <Dialog title={`${verb} ${name}?`} onClose={() => setAsking(false)}>
          <div className="stack">
            <p>{consequence}</p>
            {removal.error && <Notice tone="fail">{removal.error.message}</Notice>}
            <button
              type="button"
              className="button primary"
              disabled={removal.isPending}
              onClick={() => removal.mutate()}
            >
              {verb}
            </button>
          </div>
        </Dialog>
      )}
    </>
  );
}
