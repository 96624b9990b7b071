import type {
  Delivery,
  DeliveryList,
  DeliveryQuery,
  HookList,
  HookRequest,
  NewHook,
  NewWebhook,
  WebhookList,
  WebhookRequest,
} from "../api/webhooks.ts";
import { type PageQuery, route, type Transport } from "./transport.ts";

/** `/v1/hooks`: the addresses at which events start a stored suite. */
export interface Hooks {
  /** The answer has the hook's secret, which is never shown again. */
  create(request: HookRequest): Promise<NewHook>;
  list(query?: PageQuery): Promise<HookList>;
  delete(id: string): Promise<void>;
}

/** `/v1/webhooks` and `/v1/deliveries`: whom the service tells of runs and jobs, and what it has sent. */
export interface Webhooks {
  /** The answer has the signing secret, which is never shown again. */
  create(request: WebhookRequest): Promise<NewWebhook>;
  list(query?: PageQuery): Promise<WebhookList>;
  delete(id: string): Promise<void>;
  deliveries(query?: DeliveryQuery): Promise<DeliveryList>;
  /** Sends a delivery again now. */
  retry(deliveryId: string): Promise<Delivery>;
}

export function hooks(transport: Transport): Hooks {
  return {
    create: (request) => transport.json("POST", "/v1/hooks", { json: request }),
    list: (query) => transport.json("GET", "/v1/hooks", { query }),
    delete: async (id) => void (await transport.send("DELETE", route`/v1/hooks/${id}`)),
  };
}

export function webhooks(transport: Transport): Webhooks {
  return {
    create: (request) => transport.json("POST", "/v1/webhooks", { json: request }),
    list: (query) => transport.json("GET", "/v1/webhooks", { query }),
    delete: async (id) => void (await transport.send("DELETE", route`/v1/webhooks/${id}`)),
    deliveries: (query) => transport.json("GET", "/v1/deliveries", { query }),
    retry: (id) => transport.json("POST", route`/v1/deliveries/${id}/retry`),
  };
}
