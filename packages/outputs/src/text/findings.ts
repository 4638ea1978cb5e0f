import type { Incident, ReportedAnomaly } from '@loopwatch/fleet';
import { anomalyFacts, incidentFacts, proofFrom, reach } from '../wording/facts';
import { printable, shorten } from '../wording/printable';
import { type Colors, factLines, paragraph, rateFact, remedyLines, severityColor } from './layout';

/** How many entries of a list the terminal names. */
const NAMED = 3;

function heading(
  { severity, detector, state, id }: Incident | ReportedAnomaly,
  place: string,
  colors: Colors,
) {
  const title = shorten(printable(detector + (place && ` in ${place}`)), 60);
  const badge = severityColor(severity, colors)(severity.toUpperCase());
  return `${colors.bold(`${badge} ${title}`)}${state === 'open' ? '' : ', resolved'}  ${colors.dim(id)}`;
}

export function anomalyBlock(anomaly: ReportedAnomaly, colors: Colors): string[] {
  const facts = anomalyFacts(anomaly, NAMED).flatMap((fact) =>
    fact[0] === 'When' ? [fact, ...rateFact(anomaly.timeline)] : [fact],
  );
  return [
    heading(anomaly, '', colors),
    paragraph(anomaly.summary, 2),
    ...factLines(facts, colors),
    ...remedyLines(anomaly.remedy, colors),
  ];
}

export function incidentBlock(
  incident: Incident,
  example: ReportedAnomaly | undefined,
  colors: Colors,
): string[] {
  const proof = example ? proofFrom(example, NAMED) : [];
  return [
    heading(incident, reach(incident), colors),
    paragraph(incident.summary, 2),
    ...factLines([...incidentFacts(incident, NAMED), ...proof], colors),
    ...remedyLines(incident.remedy, colors),
  ];
}
