import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringSerializer;

/** Fills the topics of kafka-client.test.ts with what only Kafka's own producer writes. Arguments: BROKER LOG. */
class JavaProducer {
  static String broker;

  static KafkaProducer<String, String> producer(Map<String, Object> more) {
    Map<String, Object> settings = new HashMap<>(more);
    settings.put("bootstrap.servers", broker);
    settings.put("max.request.size", 100 << 20);
    settings.put("buffer.memory", 100 << 20);
    return new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer());
  }

  /** For each codec: half of the log, a batch that unpacks to 70 MiB, and the other half. */
  static void codecs(List<String> lines) throws Exception {
    for (String codec : List.of("gzip", "snappy", "lz4", "zstd")) {
      try (var producer = producer(Map.of("compression.type", codec, "batch.size", 500_000, "linger.ms", 200))) {
        for (int index = 0; index < lines.size(); index++) {
          producer.send(new ProducerRecord<>("codecs", 0, codec, lines.get(index)));
          if (index != lines.size() / 2) continue;
          producer.flush();
          producer.send(new ProducerRecord<>("codecs", 0, codec, " ".repeat(70 << 20))).get();
        }
      }
    }
  }

  /** Offsets 0 to 3 are of two transactions that overlap and abort. */
  static void transactions() throws Exception {
    try (var a = producer(Map.of("transactional.id", "a")); var b = producer(Map.of("transactional.id", "b"))) {
      for (var each : List.of(a, b)) {
        each.initTransactions();
        each.beginTransaction();
      }
      for (var each : List.of(a, b, a, b)) each.send(new ProducerRecord<>("transactions", 0, null, "aborted")).get();
      a.abortTransaction();
      a.beginTransaction();
      // The broker ends a transaction in its own time. This waits for that, so the two always end in this order.
      a.send(new ProducerRecord<>("transactions", 0, null, "committed")).get();
      b.abortTransaction();
      a.commitTransaction();
    }
  }

  /** Compaction keeps an idempotent producer's last batch, even when it has removed every record in it. */
  static void superseded() throws Exception {
    for (String value : List.of("old", "new", "rolls the segment")) {
      try (var producer = producer(Map.of())) {
        producer.send(new ProducerRecord<>("compacted", 0, value.length() == 3 ? "key" : "other", value)).get();
      }
      Thread.sleep(300);
    }
  }

  public static void main(String[] arguments) throws Exception {
    broker = arguments[0];
    superseded();
    transactions();
    codecs(Files.readAllLines(Path.of(arguments[1])));
  }
}
