/** The batches that have been accepted and not yet answered. */
export class PendingBytes {
  private total = 0;
  private readonly byCluster = new Map<string, number>();

  constructor(private readonly limit: number) {}

  /**
   * Returns the function that gives the room back, or undefined if there is none. One cluster gets at most
   * half, so that its flood leaves room for the others. The batch that crosses a limit is still taken, or a
   * large one would never be.
   */
  reserve(cluster: string, bytes: number): (() => void) | undefined {
    if (this.total >= this.limit || (this.byCluster.get(cluster) ?? 0) >= this.limit / 2) return undefined;
    this.change(cluster, bytes);
    return () => this.change(cluster, -bytes);
  }

  private change(cluster: string, bytes: number): void {
    this.total += bytes;
    this.byCluster.set(cluster, (this.byCluster.get(cluster) ?? 0) + bytes);
  }
}
