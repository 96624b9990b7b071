ALTER TABLE `jobs` ADD `benchmark` text;--> statement-breakpoint
ALTER TABLE `jobs` ADD `scores` text;