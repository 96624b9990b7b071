ALTER TABLE `jobs` ADD `known_cost` real;--> statement-breakpoint
ALTER TABLE `usage` ADD `job` text;--> statement-breakpoint
CREATE INDEX `usage_by_job` ON `usage` (`job`);