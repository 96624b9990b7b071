import { useMutation } from "@tanstack/react-query";
import { Upload } from "lucide-react";
import { type ReactNode, useEffect, useRef, useState } from "react";
import { useNavigate } from "react-router";
import { client } from "../app/service.ts";
import { runPath } from "../runs/describe.ts";
import { plural } from "../ui/format.ts";
import { Card } from "../ui/page.tsx";
import { Notice } from "../ui/states.tsx";
import "./import-card.css";

/** Takes files dropped anywhere on the page, where a browser would otherwise leave it to show them. */
function useDrop(onFiles: (files: File[]) => void): boolean {
  const [over, setOver] = useState(false);
  useEffect(() => {
    const handle = (event: DragEvent): void => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      setOver(event.type === "dragover");
      if (event.type === "drop") onFiles([...event.dataTransfer.files]);
    };
    const unmounted = new AbortController();
    for (const type of ["dragover", "dragleave", "drop"] as const)
      addEventListener(type, handle, { signal: unmounted.signal });
    return () => unmounted.abort();
  }, [onFiles]);
  return over;
}

export function ImportCard(): ReactNode {
  const [navigate, chooser] = [useNavigate(), useRef<HTMLInputElement>(null)];
  const [sent, setSent] = useState(0);
  const { mutate, isPending, error } = useMutation({
    async mutationFn([file, ...others]: File[]) {
      if (!file || others.length > 0) throw new Error("Give one results file at a time.");
      setSent(0);
      return client.files.import(file, { name: file.name.slice(0, 200), onProgress: setSent });
    },
    onSuccess: ({ id }) => navigate(runPath(id)),
  });
  const over = useDrop(mutate);
  return (
    <Card title="Or import results">
      <div className="stack tight">
        <button
          type="button"
          className={over ? "drop-zone over" : "drop-zone"}
          disabled={isPending}
          onClick={() => chooser.current?.click()}
        >
          <Upload />
          <span role="status">
            {isPending
              ? `Importing… ${sent > 0 ? plural(sent, "conversation") : ""}`
              : "Drop a results.json here, or choose one"}
          </span>
        </button>
        <input
          ref={chooser}
          type="file"
          hidden
          onChange={({ target }) => {
            if (target.files?.length) mutate([...target.files]);
            // Choosing the same file again, once it is fixed, must count as a change.
            target.value = "";
          }}
        />
        {error && <Notice tone="fail">{error.message}</Notice>}
      </div>
    </Card>
  );
}
