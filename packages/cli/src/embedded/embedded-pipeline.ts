import {
  checkFollowable,
  createReader,
  explainRejections,
  followFile,
  type Input,
  type ReadResult,
} from '@loopwatch/audit';
import { ROW_WORDS } from '@loopwatch/core';
import { memoryLedger, type Notice, sum } from '@loopwatch/fleet';
import type { Logger } from 'pino';
import type { Config } from '../config/config';
import { MOST_CLUSTERS } from '../logs/read-logs';
import type { BatchSink, FleetSource, Pipeline } from '../serve/pipeline';
import { messageOf } from '../usage-error';
import { LiveClusters } from './live-clusters';

/** About 4 MB of rows: a backlog is sealed as it is read, and live events at the fleet role's pace. */
const SEAL_EVERY_EVENTS = 50_000;

const FORGETFUL: Notice = {
  kind: 'embedded',
  message:
    'Embedded mode keeps nothing on disk. A restart forgets all counts, anomalies and who was notified; ' +
    'faults that go on are found and notified again.',
};

export function startEmbeddedPipeline(followed: readonly Input[], config: Config, logger: Logger): Pipeline {
  for (const { path } of followed) checkFollowable(path);
  const clusters = new LiveClusters(config.engine);
  const read = {
    records: 0,
    bytesRead: 0,
    events: 0,
    declined: 0,
    skipped: 0,
    rejected: {} as Record<string, number>,
  };
  const dead: string[] = [];
  const stopping = new AbortController();
  let snapshot: ReturnType<FleetSource['snapshot']> | undefined;
  let unsealedEvents = 0;

  function reject(reason: string, records: number): void {
    read.rejected[reason] = (read.rejected[reason] ?? 0) + records;
  }

  function notices(): Notice[] {
    const message = explainRejections(read);
    return message === undefined ? [FORGETFUL] : [FORGETFUL, { kind: 'unreadable-input', message }];
  }

  function take({ blocks, events, skipped, rejections, declined }: ReadResult<{ reason: string }>): void {
    read.records += events + skipped + rejections.length;
    read.events += events;
    read.skipped += skipped;
    read.declined += declined;
    for (const { reason } of rejections) reject(reason, 1);
    for (const block of blocks) {
      if (clusters.size < MOST_CLUSTERS || clusters.has(block.cluster)) clusters.add(block);
      else reject('too-many-clusters', block.rows.length / ROW_WORDS);
    }
    snapshot = undefined;
    unsealedEvents += events;
    if (unsealedEvents < SEAL_EVERY_EVENTS) return;
    unsealedEvents = 0;
    clusters.seal();
  }

  const reader = createReader({ pinCluster: true });
  const batchSink: BatchSink = (cluster, { events, skipped, rejections }) => {
    const result = reader.read(events, () => cluster);
    read.bytesRead += sum(events, ({ length }) => length);
    take({
      ...result,
      skipped: result.skipped + skipped,
      rejections: [...result.rejections, ...rejections.map((reason) => ({ reason }))],
    });
    return Promise.resolve();
  };

  async function follow(input: Input): Promise<void> {
    try {
      const options = { decoders: config.decoders, signal: stopping.signal };
      for await (const result of followFile(input, options)) take(result);
    } catch (error) {
      dead.push(input.path);
      logger.error({ file: input.path, error: messageOf(error) }, 'cannot follow the log');
    }
  }

  const hasGateway = config.settings.gateway.tokenFolder !== undefined;
  logger.warn(FORGETFUL.message);
  if (!hasGateway && followed.length === 0) {
    logger.warn('no events can arrive: add --follow FILE, or set gateway.tokenFolder in the config file');
  }
  const following = Promise.all(followed.map(follow));

  return {
    batchSink: hasGateway ? batchSink : undefined,
    fleetSource: {
      snapshot: () => (snapshot ??= { members: clusters.members(), discards: read, notices: notices() }),
      ledger: memoryLedger(),
      isReady: () => true,
      isLeader: () => true,
    },
    dead: () => dead,
    unready: () => [],
    stats: () => ({
      extract: read,
      detect: { clusters: clusters.size, events: read.events, memoryBytes: clusters.bytes },
      fleet: {},
    }),
    async stop() {
      stopping.abort();
      await following;
    },
  };
}
