import { type ReactNode, useState } from "react";
import type { Episode, StepRequest } from "../../client/index.ts";
import { argumentsOf, fieldsOf, fits } from "../../client/tool-fields.ts";
import { STOP } from "../../core/conversation.ts";
import { Field, Select } from "../ui/form.tsx";

interface ComposerProps {
  episode: Episode;
  busy: boolean;
  take: (turn: StepRequest, onTaken: () => void) => void;
}

/** The form for the player's next turn: a message or a tool call. The input is kept until the turn succeeds. */
export function Composer({ episode, busy, take }: ComposerProps): ReactNode {
  const tools = episode.tools.filter((tool) => tool.function.name !== "done");
  const options = tools.map(({ function: { name } }): [string, string] => [name, `Call ${name}`]);
  if (episode.ticket === undefined) options.unshift(["", "Write a message"]);
  const [name, choose] = useState(options[0]?.[0] ?? "");
  const [content, setContent] = useState("");
  const [typed, setTyped] = useState<Record<string, string>>({});
  const tool = tools.find((known) => known.function.name === name);
  const fields = tool ? fieldsOf(tool) : [];
  const ready = !busy && (tool ? fields.every((field) => fits(field, typed[field.name] ?? "")) : content.trim() !== "");

  function send(event: { preventDefault(): void }): void {
    event.preventDefault();
    if (!ready) return;
    if (tool) take({ tool_calls: [{ name, arguments: argumentsOf(fields, typed) }] }, () => setTyped({}));
    else take({ content }, () => setContent(""));
  }

  return (
    <form className="stack" onSubmit={send}>
      {options.length > 1 && <Select label="Your turn" value={name} options={options} onChange={choose} />}
      {tool ? (
        <p className="muted small verbatim">{tool.function.description}</p>
      ) : (
        <Field label="Message" hint="Enter sends it. Shift+Enter starts a new line.">
          <textarea
            dir="auto"
            rows={3}
            value={content}
            readOnly={busy}
            onChange={(event) => setContent(event.target.value)}
            onKeyDown={(event) =>
              event.key === "Enter" && !event.shiftKey && !event.nativeEvent.isComposing && send(event)
            }
          />
        </Field>
      )}
      {fields.length > 0 && (
        <div className="fields">
          {fields.map((field) => (
            <Field
              key={field.name}
              label={field.required ? field.name : `${field.name} (optional)`}
              hint={field.description || undefined}
              error={
                fits(field, typed[field.name] ?? "") ? undefined : 'Write it as JSON, such as 2, true or ["a", "b"].'
              }
            >
              <input
                placeholder={field.choices.join(" | ") || field.type}
                value={typed[field.name] ?? ""}
                onChange={(event) => setTyped({ ...typed, [field.name]: event.target.value })}
              />
            </Field>
          ))}
        </div>
      )}
      <div className="row">
        <button type="submit" className="button primary" disabled={!ready}>
          {busy ? "Waiting…" : tool ? "Call" : "Send"}
        </button>
        <button type="button" className="button" disabled={busy} onClick={() => take({ content: STOP }, () => {})}>
          End and grade
        </button>
      </div>
    </form>
  );
}
