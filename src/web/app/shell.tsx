import { useMutation } from "@tanstack/react-query";
import { LogOut } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Link, NavLink, Outlet, ScrollRestoration, useRouteError } from "react-router";
import icon from "../icon.svg?inline";
import { Field } from "../ui/form.tsx";
import { dateTime } from "../ui/format.ts";
import { Page, useTitle } from "../ui/page.tsx";
import { Empty, Failure, Notice } from "../ui/states.tsx";
import { snapshot } from "./service.ts";
import { signIn, signOut, useSession } from "./session.ts";
import { ThemeButton } from "./theme.tsx";

export function Shell({ links }: { links: { path: string; label: string }[] }): ReactNode {
  const session = useSession();
  if (!session.signedIn) return <SignIn reason={session.reason} />;
  return (
    <>
      <button type="button" className="button skip" onClick={() => document.querySelector("main")?.focus()}>
        Skip to the content
      </button>
      <header className="top-bar">
        <Link to="/" className="brand">
          <img src={icon} alt="" width={22} height={22} />
          tau-edge
        </Link>
        {snapshot ? (
          <p className="muted small grow">Report written {dateTime(snapshot.written_at)}</p>
        ) : (
          <nav aria-label="Main">
            {links.map(({ path, label }) => (
              <NavLink key={path} to={path}>
                {label}
              </NavLink>
            ))}
          </nav>
        )}
        <ThemeButton />
        {!snapshot && (
          <button type="button" className="button quiet" aria-label="Sign out" onClick={signOut}>
            <LogOut />
          </button>
        )}
      </header>
      <main tabIndex={-1}>
        <Outlet />
      </main>
      <ScrollRestoration />
    </>
  );
}

export function NotFound(): ReactNode {
  return (
    <Page title="Not found">
      <Empty title="There is no page at this address">
        <Link to="/">Back to the start</Link>
      </Empty>
    </Page>
  );
}

export function Crash(): ReactNode {
  const error = useRouteError();
  return (
    <Page title="This view failed">
      <Failure error={error instanceof Error ? error : new Error(String(error))} retry={() => location.reload()} />
    </Page>
  );
}

function SignIn({ reason }: { reason?: string }): ReactNode {
  const [key, setKey] = useState("");
  const attempt = useMutation({ mutationFn: signIn });
  const failure = attempt.error?.message ?? reason;
  useTitle("Sign in");
  return (
    <main className="sign-in">
      <form
        className="card stack"
        onSubmit={(event) => {
          event.preventDefault();
          attempt.mutate(key.trim());
        }}
      >
        <img src={icon} alt="" width={32} height={32} />
        <h1>Sign in to tau-edge</h1>
        <Field label="API key">
          <input type="password" required value={key} onChange={(event) => setKey(event.target.value)} />
        </Field>
        {failure && <Notice tone="fail">{failure}</Notice>}
        <button type="submit" className="button primary" disabled={attempt.isPending}>
          Sign in
        </button>
        <p className="muted small">
          Or run <code>tau-edge view --web</code>, whose link signs you in.
        </p>
      </form>
    </main>
  );
}
