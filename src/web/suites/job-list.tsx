import { useInfiniteQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { Link } from "react-router";
import { costText } from "../../api/text.ts";
import type { Job } from "../../client/index.ts";
import { route } from "../../client/transport.ts";
import { changeOf } from "../../suites/reports.ts";
import { client } from "../app/service.ts";
import { Copyable } from "../ui/copy.tsx";
import { dateTime, dollars, NONE } from "../ui/format.ts";
import { Card, Table } from "../ui/page.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { Verdict } from "./verdict.tsx";

const REFRESH_MS = 5000;

function JobRow({ job }: { job: Job }): ReactNode {
  return (
    <tr>
      <td>
        <Link to={route`/jobs/${job.id}`}>{job.suite}</Link>
      </td>
      <td>{changeOf(job)}</td>
      <td>
        <Verdict verdict={job.verdict} status={job.status} />
      </td>
      <td className="muted small">{job.message}</td>
      <td className="number">{job.verdict ? costText(job, dollars) : NONE}</td>
      <td className="number">{dateTime(job.created_at)}</td>
    </tr>
  );
}

export function JobList({ suite }: { suite: string | undefined }): ReactNode {
  const query = useInfiniteQuery({
    queryKey: ["jobs", suite],
    queryFn: ({ pageParam }) => client.jobs.list({ suite, limit: 50, cursor: pageParam }),
    initialPageParam: undefined as string | undefined,
    getNextPageParam: (page) => page.next,
    select: ({ pages }) => pages.flatMap((page) => page.jobs),
    refetchInterval: REFRESH_MS,
  });
  const older = query.hasNextPage && (
    <button type="button" className="button" onClick={() => query.fetchNextPage()}>
      Show older
    </button>
  );
  return (
    <Card title={suite ? `Jobs of ${suite}` : "Jobs"} aside={older} flush>
      <Loaded query={query}>
        {(jobs) =>
          jobs.length === 0 ? (
            <Empty title="No suite has run yet">
              <Copyable label="the commands" text={"tau-edge init\ntau-edge ci"} />
            </Empty>
          ) : (
            <Table label="Jobs" head={["Suite", "Change", "Verdict", "Reason", ">Cost", ">Started"]}>
              {jobs.map((job) => (
                <JobRow key={job.id} job={job} />
              ))}
            </Table>
          )
        }
      </Loaded>
    </Card>
  );
}
