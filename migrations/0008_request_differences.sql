ALTER TABLE `results` ADD `departures` text;--> statement-breakpoint
ALTER TABLE `results` ADD `empty_replies` integer;--> statement-breakpoint
ALTER TABLE `results` ADD `calls_as_text` integer;