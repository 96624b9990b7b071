ALTER TABLE `runs` ADD `pause_reason` text;--> statement-breakpoint
UPDATE `runs` SET `pause_reason` = CASE
  WHEN `message` LIKE 'A pause was asked for%' THEN 'requested'
  WHEN `message` LIKE 'It has spent %' THEN 'budget'
  WHEN `message` LIKE 'Its job has spent %' THEN 'job_budget'
  WHEN `message` LIKE 'This tenant has spent %' THEN 'quota'
  WHEN `message` LIKE 'Its agent is not pulling%' THEN 'agent_away'
  WHEN `message` LIKE 'Many trials are failing%' THEN 'errors'
  WHEN `message` LIKE 'Its keys no longer decrypt%' THEN 'keys'
  WHEN `message` LIKE 'Its results cannot be stored%' THEN 'storage'
  WHEN `message` LIKE 'It was under way when the backup%' THEN 'restored'
  WHEN `message` LIKE '%Resume once it is up.' THEN 'agent_unreachable'
  ELSE 'provider'
END WHERE `status` = 'paused';
