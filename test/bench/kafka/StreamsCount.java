import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.time.LocalDate;
import java.util.Properties;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.kafka.common.header.internals.RecordHeaders;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.Grouped;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.kstream.Repartitioned;
import org.apache.kafka.streams.kstream.TimeWindows;
import org.apache.kafka.streams.processor.api.ContextualProcessor;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.state.Stores;

/**
 * The peer: a one-minute windowed count by (cluster, user, verb, resource, namespace, name), and nothing more.
 * It streams the JSON, shuffles only the key, keeps its store in memory behind a cache, and uses no transactions.
 * Twice a second it prints the events counted and the keys seen.
 */
public class StreamsCount {
  private static final JsonFactory JSON = JsonFactory.builder().build();
  private static final Duration MINUTE = Duration.ofMinutes(1);
  /** A backlog's partitions are read at different speeds, and no event may be dropped as late. */
  private static final Duration GRACE = Duration.ofDays(365);

  static class KeyByCall extends ContextualProcessor<String, byte[], String, byte[]> {
    private static final byte[] NOTHING = new byte[0];

    @Override
    public void process(Record<String, byte[]> record) {
      String user = "", verb = "", resource = "", namespace = "", name = "";
      long time = -1;
      try (JsonParser parser = JSON.createParser(record.value())) {
        parser.nextToken();
        // The API server writes the time after every other field that is needed.
        while (time < 0 && parser.nextToken() == JsonToken.FIELD_NAME) {
          String field = parser.currentName();
          parser.nextToken();
          switch (field) {
            case "verb" -> verb = parser.getText();
            case "requestReceivedTimestamp" -> time = minuteOf(parser.getText());
            case "user", "objectRef" -> {
              while (parser.nextToken() == JsonToken.FIELD_NAME) {
                String inner = parser.currentName();
                parser.nextToken();
                switch (inner) {
                  case "username" -> user = parser.getText();
                  case "resource" -> resource = parser.getText();
                  case "namespace" -> namespace = parser.getText();
                  case "name" -> name = parser.getText();
                  default -> parser.skipChildren();
                }
              }
            }
            default -> parser.skipChildren();
          }
        }
      } catch (IOException error) {
        throw new UncheckedIOException(error);
      }
      String key = record.key() + ',' + user + ',' + verb + ',' + resource + ',' + namespace + ',' + name;
      context().forward(new Record<>(key, NOTHING, time, new RecordHeaders()));
    }

    private static long minuteOf(String time) {
      long day = LocalDate.of(digits(time, 0, 4), digits(time, 5, 7), digits(time, 8, 10)).toEpochDay();
      return ((day * 24 + digits(time, 11, 13)) * 60 + digits(time, 14, 16)) * MINUTE.toMillis();
    }

    private static int digits(String text, int from, int to) {
      return Integer.parseInt(text, from, to, 10);
    }
  }

  public static void main(String[] arguments) throws InterruptedException {
    AtomicLong events = new AtomicLong();
    Set<String> keys = ConcurrentHashMap.newKeySet();
    StreamsBuilder builder = new StreamsBuilder();
    builder.stream(arguments[1], Consumed.with(Serdes.String(), Serdes.ByteArray()))
        .process(KeyByCall::new)
        .repartition(Repartitioned.with(Serdes.String(), Serdes.ByteArray()))
        .peek((key, value) -> events.incrementAndGet())
        .groupByKey(Grouped.with(Serdes.String(), Serdes.ByteArray()))
        .windowedBy(TimeWindows.ofSizeAndGrace(MINUTE, GRACE))
        .count(Materialized.as(Stores.inMemoryWindowStore("counts", GRACE.plus(MINUTE), MINUTE, false)))
        .toStream()
        .foreach((window, count) -> keys.add(window.key()));

    Properties settings = new Properties();
    settings.put("application.id", arguments[1] + "-streams");
    settings.put("bootstrap.servers", arguments[0]);
    settings.put("state.dir", arguments[2]);
    settings.put("num.stream.threads", 1);
    settings.put("commit.interval.ms", 10_000);
    settings.put("statestore.cache.max.bytes", 64 << 20);
    settings.put("consumer.max.poll.records", 10_000);
    settings.put("consumer.receive.buffer.bytes", 1 << 20);
    settings.put("consumer.check.crcs", false);
    settings.put("producer.batch.size", 256 << 10);
    settings.put("producer.linger.ms", 100);
    settings.put("producer.compression.type", "lz4");
    KafkaStreams streams = new KafkaStreams(builder.build(), settings);
    streams.start();
    while (streams.state().isRunningOrRebalancing()) {
      System.out.println("counted " + events + " " + keys.size());
      Thread.sleep(500);
    }
    System.exit(1);
  }
}
