ALTER TABLE `usage` ADD `held` real DEFAULT 0 NOT NULL;--> statement-breakpoint
ALTER TABLE `usage` ADD `held_until` integer DEFAULT 0 NOT NULL;