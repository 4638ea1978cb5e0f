import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

const BROKER_POM = fileURLToPath(new URL('kafka-pom.xml', import.meta.url));
const COPY_DEPENDENCIES = 'org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies';

/** Resolves a pom's dependencies from Maven Central into the cache, once, and gives their class path. */
export async function classPath(pom = BROKER_POM) {
  const cache = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'loopwatch');
  const jars = join(
    cache,
    `jars-${createHash('sha256').update(readFileSync(pom)).digest('hex').slice(0, 12)}`,
  );
  if (!existsSync(jars)) {
    process.stderr.write(`Fetching Apache Kafka from Maven Central into ${jars}\n`);
    mkdirSync(cache, { recursive: true });
    // Filled aside and then renamed, so that an interrupted or concurrent download leaves no half folder.
    const partial = mkdtempSync(`${jars}.partial-`);
    try {
      await promisify(execFile)('mvn', [
        '-q',
        '-B',
        '-f',
        pom,
        COPY_DEPENDENCIES,
        `-DoutputDirectory=${partial}`,
      ]);
      if (!existsSync(jars)) renameSync(partial, jars);
    } catch (cause) {
      const reason = cause.code === 'ENOENT' ? 'install Maven and Java 17 or later' : cause.stdout;
      throw new Error(`Cannot fetch Apache Kafka: ${reason}`, { cause });
    } finally {
      rmSync(partial, { recursive: true, force: true });
    }
  }
  return join(jars, '*');
}
