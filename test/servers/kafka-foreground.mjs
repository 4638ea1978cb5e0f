// `npm run kafka`: a local broker to try loopwatch against. Its data goes when it stops.
import { startKafka } from './kafka.mjs';

const port = Number(process.env.KAFKA_PORT || 9092);
const interrupted = new Promise((resolve) => {
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => resolve(true));
});

try {
  if (!Number.isInteger(port) || port < 1 || port > 65535)
    throw new Error('KAFKA_PORT is not a port number.');
  const kafka = await startKafka({ port, jvm: ['-Xmx1g', '-XX:+UseSerialGC'] });
  console.log(`Kafka is ready on ${kafka.brokers[0]}. Ctrl-C stops it and removes its data.`);
  const wasInterrupted = await Promise.race([interrupted, kafka.exited().then(() => false)]);
  await kafka.stop();
  if (!wasInterrupted) throw new Error('Kafka exited.');
} catch (error) {
  const taken = error.message.includes('Address already in use');
  console.error(taken ? `Port ${port} is in use. Set KAFKA_PORT to a free one.` : error.message);
  process.exitCode = 1;
}
