import { useMutation, useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { useNavigate } from "react-router";
import type { EpisodeRequest } from "../../client/index.ts";
import { route } from "../../client/transport.ts";
import { cache, client } from "../app/service.ts";
import { domainQuery, domainsQuery } from "../domains/queries.ts";
import { Field, Segments } from "../ui/form.tsx";
import { useUrlState } from "../ui/hooks.ts";
import { Card, Page } from "../ui/page.tsx";
import { Loaded, Notice } from "../ui/states.tsx";
import { episodeQuery } from "./episode-page.tsx";

const ROLES = [
  ["agent", "The agent"],
  ["user", "The customer"],
  ["solo", "The agent, alone"],
] as const;

function requestOf(form: FormData, domain: string, seat: string): EpisodeRequest {
  const text = (name: string): string | undefined => String(form.get(name) ?? "").trim() || undefined;
  const [other, api_key] = [seat === "user" ? "agent" : "user", text("key")];
  return {
    domain,
    role: seat === "user" ? "user" : "agent",
    solo: seat === "solo",
    agent_may_stop: seat === "agent",
    task_id: text("task"),
    task_split_name: text("split"),
    retrieval_config: text("retrieval"),
    judge_llm: text("judge"),
    [`${other}_llm`]: text("model"),
    [`${other}_llm_args`]: api_key && { temperature: 0, api_key },
  };
}

export function SetupPage(): ReactNode {
  const [chosen, change] = useUrlState({ domain: "", seat: "agent", task: "" });
  const { seat } = chosen;
  const navigate = useNavigate();
  const query = useQuery(domainsQuery);
  const playable = query.data?.domains.filter(({ pack }) => pack) ?? [];
  const domain = playable.find(({ name }) => name === chosen.domain) ?? playable[0];
  const start = useMutation({
    async mutationFn(form: FormData) {
      const { name, options } = await cache.fetchQuery(domainQuery(domain?.name ?? ""));
      // An episode is typed, and the other strategy is for voice.
      const elicitation_strategy = options?.includes("elicitation_strategy") ? "scaffolded" : undefined;
      return client.episodes.reset({ ...requestOf(form, name, seat), elicitation_strategy });
    },
    onSuccess(episode) {
      cache.setQueryData(episodeQuery(episode.id).queryKey, episode);
      void navigate(route`/play/${episode.id}`);
    },
  });
  const [other, builtin] = seat === "user" ? ["agent", "builtin/reference"] : ["customer", "builtin/scripted"];
  return (
    <Page title="Play" about="Take one side of a conversation yourself, and see the reward that it earns.">
      <Loaded query={query}>
        {() => (
          <Card title="Your part">
            <form
              className="stack"
              onSubmit={(event) => {
                event.preventDefault();
                start.mutate(new FormData(event.currentTarget));
              }}
            >
              <Segments label="Whom you play" value={seat} options={ROLES} onChange={(seat) => change({ seat })} />
              <div className="fields">
                <Field label="Domain">
                  <select value={domain?.name} onChange={(event) => change({ domain: event.target.value })}>
                    {playable.map(({ name }) => (
                      <option key={name}>{name}</option>
                    ))}
                  </select>
                </Field>
                <Field label="Split">
                  <select name="split" key={domain?.name} defaultValue="base">
                    {Object.keys(domain?.splits ?? {}).map((name) => (
                      <option key={name}>{name}</option>
                    ))}
                  </select>
                </Field>
                <Field label="Task" hint="Blank draws one from the split.">
                  <input name="task" defaultValue={chosen.task} />
                </Field>
                <Field label="Retrieval" hint="For a domain with documents, such as bm25.">
                  <input name="retrieval" />
                </Field>
              </div>
              <div className="fields">
                {seat !== "solo" && (
                  <>
                    <Field label={`The ${other}'s model`} hint={`${builtin} needs no key.`}>
                      <input name="model" key={other} placeholder="gpt-4.1-2025-04-14" />
                    </Field>
                    <Field label="Its key" hint="Blank uses the service's.">
                      <input name="key" type="password" autoComplete="off" />
                    </Field>
                  </>
                )}
                <Field label="The judge's model" hint="none leaves judged checks out.">
                  <input name="judge" placeholder="gpt-4.1-2025-04-14" />
                </Field>
              </div>
              {start.error && <Notice tone="fail">{start.error.message}</Notice>}
              <div className="row">
                <button type="submit" className="button primary" disabled={start.isPending}>
                  {start.isPending ? "Starting…" : "Start"}
                </button>
              </div>
            </form>
          </Card>
        )}
      </Loaded>
    </Page>
  );
}
