CREATE TABLE `object_index` (
	`name` text PRIMARY KEY NOT NULL,
	`kind` text NOT NULL
);
--> statement-breakpoint
ALTER TABLE `retention` ADD `suspended` integer DEFAULT false NOT NULL;