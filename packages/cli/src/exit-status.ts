export const ExitStatus = {
  /** `--fail-on` tripped, or a test notification was not delivered. */
  failed: 1,
  usage: 2,
  /** Apart from the others, so that a crash never reads as a finding. */
  crashed: 70,
} as const;
