import type { Horizon, WindowCounter } from './window-counter';

/** Those of a group's counters that are within the horizon. Every detector asks, so the answer is kept while it holds. */
export class Visible<Member extends WindowCounter> {
  private members: readonly Member[] | undefined;
  private rewinds = 0;
  private earliestSeen = 0;

  constructor(
    private readonly horizon: Horizon,
    private readonly all: () => Iterable<Member>,
  ) {}

  get list(): readonly Member[] {
    const { start, rewinds } = this.horizon;
    if (this.members && this.rewinds === rewinds && this.earliestSeen >= start) return this.members;

    const members: Member[] = [];
    let earliestSeen = Infinity;
    for (const member of this.all()) {
      if (member.lastSeen < start) continue;
      members.push(member);
      earliestSeen = Math.min(earliestSeen, member.lastSeen);
    }
    this.rewinds = rewinds;
    this.earliestSeen = earliestSeen;
    return (this.members = members);
  }

  /** Call when a member is about to become visible, or has been removed. */
  forget(): void {
    this.members = undefined;
  }
}
