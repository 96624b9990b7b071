import "./play.css";
import { queryOptions, useMutation, useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { Link, useNavigate, useParams } from "react-router";
import type { EpisodeMessage } from "../../api/episodes.ts";
import type { Episode, StepRequest } from "../../client/index.ts";
import { route } from "../../client/transport.ts";
import { isSuccess } from "../../core/grading/reward.ts";
import { cache, client } from "../app/service.ts";
import { taskQuery } from "../domains/queries.ts";
import { TaskView } from "../domains/task-view.tsx";
import { Card, Facts, Page, Scroller } from "../ui/page.tsx";
import { Loaded, Notice } from "../ui/states.tsx";
import { Prose } from "../ui/text.tsx";
import { Composer } from "./composer.tsx";

export const episodeQuery = (id: string) =>
  queryOptions({ queryKey: ["episodes", id], queryFn: () => client.episodes.get(id) });

export function EpisodePage(): ReactNode {
  const { id = "" } = useParams();
  const query = useQuery(episodeQuery(id));
  const { role, domain } = query.data ?? {};
  const title = role ? `You are the ${role === "user" ? "customer" : "agent"} in ${domain}` : "Play";
  return (
    <Page title={title} trail={[{ to: "/play", label: "Play" }]}>
      <Loaded query={query}>{(episode) => <Conversation key={episode.id} episode={episode} />}</Loaded>
    </Page>
  );
}

function Conversation({ episode }: { episode: Episode }): ReactNode {
  const { id, step, done, scenario, ticket } = episode;
  const navigate = useNavigate();
  const turn = useMutation({
    mutationFn: (taken: StepRequest) => client.episodes.step(id, { ...taken, step }),
    onSettled: () => cache.invalidateQueries(episodeQuery(id)),
  });
  const undo = useMutation({
    mutationFn: () => client.episodes.fork(id, { step: step - 1 }),
    onSuccess: ([fork]) => navigate(route`/play/${fork?.id ?? id}`),
  });
  const busy = turn.isPending || undo.isPending;
  const error = turn.error ?? undo.error;
  const takeBack = (
    <button type="button" className="button quiet" disabled={busy || step === 0} onClick={() => undo.mutate()}>
      Take back a turn
    </button>
  );
  return (
    <div className="columns main-side">
      <div className="stack">
        <Card title="Conversation" aside={takeBack}>
          <div className="stack">
            <div className="stack" role="log" aria-label="Messages">
              {episode.messages.map((message, at) => (
                <MessageView key={at} message={message} />
              ))}
            </div>
            {error && <Notice tone="fail">{error.message}</Notice>}
            {!done && (
              <Composer episode={episode} busy={busy} take={(taken, onSuccess) => turn.mutate(taken, { onSuccess })} />
            )}
          </div>
        </Card>
        {done && <Outcome episode={episode} />}
      </div>
      <div className="stack">
        {(scenario ?? ticket) && (
          <Card title={scenario ? "Your scenario" : "Your ticket"}>
            <p className="verbatim" dir="auto">
              {scenario ?? ticket}
            </p>
          </Card>
        )}
        {episode.role === "agent" && (
          <Card title="Policy">
            <Scroller label="The policy's text" className="play-policy">
              <Prose text={episode.policy} />
            </Scroller>
          </Card>
        )}
      </div>
    </div>
  );
}

function MessageView({ message }: { message: EpisodeMessage }): ReactNode {
  if (message.role === "tool")
    return <p className={`play-said mono small verbatim ${message.error ? "fail-text" : ""}`}>{message.content}</p>;
  return (
    <div className={`play-said ${message.role}`}>
      <p className="eyebrow">{message.role === "user" ? "Customer" : "Agent"}</p>
      <p className="verbatim" dir="auto">
        {message.content}
      </p>
      {message.tool_calls?.map((call) => (
        <code key={call.id} className="call">
          <b>{call.name}</b>({call.arguments})
        </code>
      ))}
    </div>
  );
}

function Outcome({ episode }: { episode: Episode }): ReactNode {
  const { domain, task_id = "", reward_info, termination_reason, detail } = episode;
  const checks = Object.entries(reward_info?.reward_breakdown ?? {});
  const passed = isSuccess(reward_info?.reward ?? 0);
  const again = (
    <Link className="button" to={route`/play?domain=${domain}&seat=${episode.ticket ? "solo" : episode.role}`}>
      Play another
    </Link>
  );
  return (
    <>
      <Card title="Outcome" aside={again}>
        <Facts
          items={[
            [
              "Reward",
              <span key="reward" className={passed ? "badge pass" : "badge fail"}>
                {passed ? "1, passed" : "0, failed"}
              </span>,
            ],
            ["Ending", [termination_reason, detail].filter(Boolean).join(". ")],
            ...checks.map(([check, score]): [string, string] => [check, score === 1 ? "met" : "unmet"]),
          ]}
        />
      </Card>
      <Card title={`Task ${task_id}`}>
        <Loaded query={useQuery(taskQuery(domain, task_id))}>{(task) => <TaskView task={task} />}</Loaded>
      </Card>
    </>
  );
}
