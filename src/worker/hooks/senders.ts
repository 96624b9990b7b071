import { GenericEvent, type HookProvider } from "../../api/webhooks.ts";
import { github } from "./github.ts";
import { gitlab } from "./gitlab.ts";
import { parsed, type Sender } from "./sender.ts";
import { isSignedAsStandard } from "./signatures.ts";

const generic: Sender = {
  isAuthentic: isSignedAsStandard,

  interpret(hook, { headers, payload }) {
    const { files, ...source } = parsed(GenericEvent, payload);
    source.repository ??= hook.repository;
    return { kind: "change", key: headers.get("webhook-id") ?? "", source, files };
  },
};

export const SENDERS: Record<HookProvider, Sender> = { github, gitlab, generic };
