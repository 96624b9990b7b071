import { keepPreviousData, useMutation, useQuery } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { useNavigate } from "react-router";
import type { Estimate } from "../../client/index.ts";
import { ApiError, type RunRequest } from "../../client/index.ts";
import { client } from "../app/service.ts";
import { runPath } from "../runs/describe.ts";
import { count, dollars, plural } from "../ui/format.ts";
import { useDebounced, useUrlState } from "../ui/hooks.ts";
import { Card, Facts, Page } from "../ui/page.tsx";
import { Loading, Notice } from "../ui/states.tsx";
import { Copyable } from "../ui/text.tsx";
import { ImportCard } from "./import-card.tsx";
import { ARGUMENTS, CHOICES, commandOf, type RunFormValues, requestOf } from "./request.ts";
import { RunFields } from "./run-fields.tsx";

export function NewRunPage(): ReactNode {
  const [choices, choose] = useUrlState(CHOICES);
  const [args, setArgs] = useState(ARGUMENTS);
  const navigate = useNavigate();
  const typed = { ...choices, ...args };
  const read = requestOf(typed);
  const request = "request" in read ? read.request : undefined;

  const debounced = useDebounced(JSON.stringify(request) ?? "");
  const estimate = useQuery({
    queryKey: ["estimate", debounced],
    queryFn: () => client.runs.estimate(JSON.parse(debounced)),
    enabled: debounced !== "",
    placeholderData: keepPreviousData,
  });
  const start = useMutation({
    mutationFn: (request: RunRequest) => client.runs.create(request),
    onSuccess: ({ id }) => navigate(runPath(id)),
  });
  const change = (changes: Partial<RunFormValues>): void => {
    start.reset();
    if (Object.keys(changes).some((field) => field in ARGUMENTS)) setArgs({ ...args, ...changes });
    else choose(changes);
  };
  const refusal = start.error ?? estimate.error;
  const fault =
    "error" in read
      ? read
      : refusal && { error: refusal.message, field: refusal instanceof ApiError ? refusal.problem.field : undefined };

  return (
    <Page title="New run" trail={[{ to: "/runs", label: "Runs" }]}>
      <form
        className="columns main-side"
        onSubmit={(event) => {
          event.preventDefault();
          if (request) start.mutate(request);
        }}
      >
        <RunFields typed={typed} change={change} fault={fault ?? undefined} />
        <div className="stack">
          <Card title="Estimate">
            <div className="stack">
              {fault ? (
                <Notice tone="fail">{fault.error}</Notice>
              ) : estimate.data ? (
                <Cost estimate={estimate.data} />
              ) : (
                <Loading />
              )}
              <button type="submit" className="button primary" disabled={!request || start.isPending}>
                Start the run
              </button>
            </div>
          </Card>
          {request && (
            <Card title="As a command" aside="Keys are left out">
              <Copyable label="the command" text={commandOf(request)} />
            </Card>
          )}
          <ImportCard />
        </div>
      </form>
    </Page>
  );
}

function span(cost: Estimate["cost"]): string {
  if (!cost) return "Price unknown";
  return cost.high === 0 ? "Free" : `${dollars(cost.low)} to ${dollars(cost.high)}`;
}

function Cost({ estimate: { cost, models, task_ids, num_trials, trials } }: { estimate: Estimate }): ReactNode {
  return (
    <div className="stack tight">
      <div>
        <p className="figure">{span(cost)}</p>
        <p className="muted">
          {plural(task_ids.length, "task")} × {plural(num_trials, "trial")} = {plural(trials, "conversation")}
        </p>
      </div>
      <Facts
        items={models.map(({ role, model, calls, cost }) => [
          role,
          `${model} · ${count(calls.low)} to ${count(calls.high)} calls · ${span(cost)}`,
        ])}
      />
    </div>
  );
}
