/** A mistake that the user can put right. Its message is printed alone, and the exit status is 2. */
export class UsageError extends Error {}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** For a step whose failure is the user's to mend, such as reading a file that they named. */
export function orUsageError<Result>(context: string, step: () => Result): Result {
  try {
    return step();
  } catch (error) {
    throw new UsageError(`${context}: ${messageOf(error)}`, { cause: error });
  }
}
