import { z } from "zod";
import { LIMITS } from "./limits.ts";

const Name = z.string().min(1).max(200);

export const ObjectKey = z
  .string()
  .min(1)
  .refine((key) => new TextEncoder().encode(key).length <= 1024, "A key may have 1,024 bytes");

export const BackupManifest = z
  .object({
    version: z.string().max(100),
    created_at: z.string().max(100),
    migrations: z.array(Name),
    tables: z.array(Name),
    secret_check: z.string().max(200).nullable().describe("Decrypts only under the same TAU_EDGE_SECRET."),
    tenants: z
      .array(z.object({ name: Name, created_at: z.string().max(100) }))
      .optional()
      .describe(
        "For the check before a restore: the backup's tenants. One that only shares a name with one here is refused.",
      ),
  })
  .meta({ id: "BackupManifest" });
export type BackupManifest = z.infer<typeof BackupManifest>;

export const RestoreCheck = z
  .object({
    in_use: z.boolean().describe("Whether this deployment has runs or tenants of its own."),
    same_secret: z.boolean().describe("Whether the backup's encrypted keys open here."),
  })
  .meta({ id: "RestoreCheck" });
export type RestoreCheck = z.infer<typeof RestoreCheck>;

const Cell = z.union([z.string(), z.number(), z.null(), z.array(z.int().min(0).max(255))]);

export const Rows = z
  .object({ columns: z.array(Name).min(1).max(100), rows: z.array(z.array(Cell)).max(LIMITS.backupRows) })
  .meta({ id: "Rows" });
export type Rows = z.infer<typeof Rows>;

export const RowPage = Rows.extend({ next: z.string().nullable() });
export type RowPage = z.infer<typeof RowPage>;

export const StoredObject = z.object({
  key: ObjectKey,
  metadata: z.string().max(8192).optional().describe("Its custom metadata as a query string, if it has any."),
});
export type StoredObject = z.infer<typeof StoredObject>;

export const ObjectList = z.object({ objects: z.array(StoredObject), next: z.string().nullable() });
export type ObjectList = z.infer<typeof ObjectList>;

export const Snapshot = z
  .object({ state: z.string().nullable().describe("All that one Durable Object stores. Null if that is nothing.") })
  .meta({ id: "ObjectSnapshot" });
export type Snapshot = z.infer<typeof Snapshot>;

export const RunSnapshot = Snapshot.extend({
  trials: z.array(z.int()).describe("The trials whose steps so far are only in their own objects."),
});
export type RunSnapshot = z.infer<typeof RunSnapshot>;

/** A row of the table `object_index`. */
export const IndexedObject = z.object({ kind: z.enum(["episode", "environment"]), name: z.string().min(1).max(500) });
export type IndexedObject = z.infer<typeof IndexedObject>;

export const Restored = z.object({ added: z.int().describe("What was here already is left as it is.") });
export type Restored = z.infer<typeof Restored>;

export const Retention = z
  .strictObject({
    days: z
      .int()
      .min(1)
      .max(LIMITS.retentionDays)
      .nullable()
      .describe("How long a run is kept once it is over. Null keeps it until it is deleted."),
    suspended: z
      .boolean()
      .optional()
      .describe(
        "True from a restore until retention is set again. Nothing is deleted meanwhile. Ignored in a request.",
      ),
  })
  .meta({ id: "Retention" });
export type Retention = z.infer<typeof Retention>;
