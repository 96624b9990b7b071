import { Check, Copy } from "lucide-react";
import { memo, type ReactNode, useState } from "react";
import Markdown, { type Components } from "react-markdown";
import remarkGfm from "remark-gfm";

const Heading = ({ children }: { children?: ReactNode }): ReactNode => <p className="prose-heading">{children}</p>;

/** Untrusted Markdown must not load images, create links or add headings to the page's outline. */
const INERT: Components = {
  a: ({ children, href }) => (href && href !== children ? [children, ` (${href})`] : children),
  img: ({ alt, src }) => `[image: ${alt} ${src}]`,
  input: ({ checked }) => (checked ? "[x]" : "[ ]"),
  ...Object.fromEntries([1, 2, 3, 4, 5, 6].map((level) => [`h${level}`, Heading])),
};

/** Markdown, such as a policy. HTML in it is shown as the text that it is. */
export const Prose = memo(({ text }: { text: string }) => (
  <div className="prose" dir="auto">
    <Markdown remarkPlugins={[remarkGfm]} components={INERT}>
      {text}
    </Markdown>
  </div>
));

/** A tool call on one line, wrapping as needed. `args` is an object, or text that did not parse as one. */
export function ToolCallText({ name, args, marked }: { name: string; args: unknown; marked?: string[] }): ReactNode {
  const pairs = typeof args === "object" && args !== null ? Object.entries(args) : undefined;
  return (
    <code className="call">
      <b>{name}</b>(<wbr />
      {pairs?.map(([key, value], at) => (
        <span key={key}>
          {at > 0 && ", "}
          <span className="muted">{key}=</span>
          {marked?.includes(key) ? <mark>{JSON.stringify(value)}</mark> : JSON.stringify(value)}
        </span>
      )) ?? String(args)}
      )
    </code>
  );
}

/** Text with a copy button, such as a command. */
export function Copyable({ text, label }: { text: string; label: string }): ReactNode {
  const [copied, setCopied] = useState<string>();
  const copy = () => navigator.clipboard.writeText(text).then(() => setCopied(text));
  return (
    <div className="copyable">
      <pre>{text}</pre>
      <button type="button" className="button quiet" aria-label={`Copy ${label}`} onClick={copy}>
        {copied === text ? <Check /> : <Copy />}
      </button>
    </div>
  );
}
