import { defineDetector, type Detector, type Finding, type Pass, type Undone } from '../detector/detector';
import type { Activity, Client, Series, View } from '../detector/view';
import { LONGEST_BACK_OFF, pauseFor } from '../features/cadence';
import { laidOutAlike } from '../features/laid-out-alike';
import { gather, groupBy, least } from '../features/lists';
import { rememberedByCall } from '../features/remembered';
import { gapOf, Judgement, reads } from './judgement';
import type { Case, Rule, Words } from './rule';

/** Which of some rules read an activity, by their places. */
const readersAmong = (rules: readonly Rule[]) => (activity: Activity) =>
  [...rules.keys()].filter((index) => reads(rules[index]!, activity));

/** An anomaly that may be there, and the `Basis` on which to judge it. */
interface Lead {
  readonly rules: Set<number>;
  readonly clients: Set<Client>;
  since: number;
}

type RuleFinding = Finding & { readonly rule: number };

/** The first rule to find a key gives its words. What later ones find at the same severity is counted with it. */
function joined(found: readonly RuleFinding[], { clients, since }: Lead): Finding {
  const warnings = found.filter(({ severity }) => severity !== 'info');
  const alike = warnings.length > 0 ? warnings : found;
  const series = alike.length === 1 ? alike[0]!.series : [...new Set(gather(alike, (one) => one.series))];
  return {
    ...alike[0]!,
    series,
    basis: { rules: alike.map(({ rule }) => rule), clients: [...clients], since },
  };
}

/** One detector's work in one minute: its rules gather leads, and then judge each of those whole. */
class Inquiry {
  private readonly judgements: Judgement[] = [];
  private leads: Map<string, Lead> | undefined = undefined;

  constructor(
    private readonly rules: readonly Rule[],
    private readonly view: View,
    private readonly options: unknown,
    private readonly memory: unknown,
    private readonly pass: Pass,
  ) {}

  leadOf(key: string): Lead {
    const known = this.leads?.get(key);
    if (known) return known;
    const { rules, clients, since = Infinity } = this.pass.basisOf?.(key) ?? {};
    const lead = {
      rules: new Set(rules),
      clients: new Set(clients),
      since: Math.min(since, this.view.now - LONGEST_BACK_OFF),
    };
    (this.leads ??= new Map()).set(key, lead);
    return lead;
  }

  look(rule: number, activity: Activity): void {
    const { view, options, memory, pass } = this;
    const suspects = this.rules[rule]!.suspects?.(activity, view, options, memory) ?? activity.changed;
    for (let index = 0; index < suspects.length; index++)
      if (!pass.isCounted(suspects[index]!)) this.judge(rule, suspects[index]!);
  }

  findings(): Finding[] {
    const { leads, rules } = this;
    if (leads === undefined) return [];
    const findings = gather([...rules.keys()], (rule) =>
      this.follow(
        rule,
        [...leads].filter(([, lead]) => lead.rules.has(rule)),
      ),
    );
    return [...groupBy(findings, ({ key }) => key)].map(([key, same]) => joined(same, leads.get(key)!));
  }

  private judgementOf(rule: number): Judgement {
    const { rules, view, options, memory, pass } = this;
    return (this.judgements[rule] ??= new Judgement(rules[rule]!, view, options, memory, pass));
  }

  private judge(rule: number, series: Series): void {
    const found = this.judgementOf(rule).caseOf(series);
    if (found === undefined || found.isWeak) return;
    const lead = this.leadOf(this.judgementOf(rule).keyOf(found));
    lead.rules.add(rule);
    lead.clients.add(series.activity.client);
    lead.since = Math.min(lead.since, this.view.now - pauseFor(gapOf(found)));
  }

  private follow(rule: number, leads: readonly [string, Lead][]): RuleFinding[] {
    if (leads.length === 0) return [];
    const judgement = this.judgementOf(rule);
    const clients = new Set(gather(leads, ([, lead]) => [...lead.clients]));
    judgement.widen(
      clients,
      least(leads, ([, lead]) => lead.since),
    );
    const casesByKey = judgement.casesByKey();
    return gather(leads, ([key]) => {
      const finding = casesByKey.has(key) ? judgement.findingOf(key, casesByKey.get(key)!) : undefined;
      return finding ? [{ rule, ...finding }] : [];
    });
  }
}

/** What these rules find, starting from the activities in `pass.due`. Those with no new case cost nothing more. */
export function findingsOf(
  rules: readonly Rule[],
  view: View,
  options: unknown,
  memory: unknown,
  pass: Pass,
  readers: (activity: Activity) => readonly number[] = readersAmong(rules),
): Finding[] {
  const inquiry = new Inquiry(rules, view, options, memory, pass);
  pass.reviews.forEach((key) => inquiry.leadOf(key));
  pass.due.forEach((activity) => readers(activity).forEach((rule) => inquiry.look(rule, activity)));
  return inquiry.findings();
}

export interface RuleSet<Options, Memory> extends Omit<Detector<Options, Memory>, 'detect' | 'reads'> {
  /** The surest sign first. */
  readonly rules: readonly Rule<Options, Case, Memory>[];
}

export const laidOutAsRule = laidOutAlike<Rule>(
  'kind',
  'clients',
  'calls',
  'series',
  'pool',
  'suspects',
  'within',
  'groupBy',
  'excusedBy',
  'judge',
  'key',
  'words',
  'overHours',
);

/** Makes a detector of rules. */
export function defineRules<Options, Memory = undefined>(
  set: RuleSet<Options, Memory>,
): Detector<Options, Memory> & RuleSet<Options, Memory> {
  const rules = set.rules.map(laidOutAsRule);
  const readers = rememberedByCall(readersAmong(rules));
  const detector = defineDetector<Options, Memory>({
    ...set,
    reads: (activity) => readers(activity).length > 0,
    isCounted: true,
    slowRule: set.rules.find(({ overHours }) => overHours),
    detect: (view, options, memory, pass) =>
      gather(
        findingsOf(rules, view, options, memory, pass, readers),
        (finding: Finding & Words): (Finding | Undone)[] =>
          finding.isMended ? [finding, { key: finding.key, undoneAt: view.now }] : [finding],
      ),
  });
  return { ...set, ...detector };
}
