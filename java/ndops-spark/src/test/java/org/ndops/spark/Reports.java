package org.ndops.spark;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Collectors;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** The tests' Spark session, and the comparison of its rows with the command's. */
final class Reports {
  static final Path EXAMPLE =
      Path.of(System.getProperty("ndops.examples"), "fashion/pruned_mlp.safetensors").normalize();

  static final Path SAMPLES = Path.of(System.getProperty("ndops.samples")).normalize();

  /** Two threads, and two attempts at each task. */
  static final SparkSession SPARK =
      SparkSession.builder()
          .master("local[2,2]")
          .config("spark.ui.enabled", false)
          .config("spark.driver.host", "127.0.0.1")
          .config("spark.driver.bindAddress", "127.0.0.1")
          .config("spark.sql.shuffle.partitions", 2)
          .config("spark.hadoop.fs.watched.impl", WatchedFileSystem.class.getName())
          .getOrCreate();

  private static final ObjectMapper JSON = new ObjectMapper();

  private Reports() {}

  /** Skips the calling test if the data that is kept outside the repository is not at hand. */
  static Path testData(String path) throws IOException {
    String data = System.getenv("NDOPS_TEST_DATA");
    assumeTrue(data != null, "NDOPS_TEST_DATA is not set");
    return Path.of(data, path).toRealPath();
  }

  /** Asserts that the rows are the tensors and the skipped of {@code ndops report --json}. */
  static void assertEqualsCommand(Dataset<Row> rows, Object... arguments) throws Exception {
    Process process = command(arguments).redirectError(Redirect.DISCARD).start();
    JsonNode report = JSON.readTree(process.getInputStream());
    assertEquals(0, process.waitFor());
    assertFalse(report.get("tensors").isEmpty());

    List<ObjectNode> expected = new ArrayList<>();
    report.get("tensors").forEach(tensor -> expected.add((ObjectNode) tensor));
    for (JsonNode skipped : report.get("skipped")) {
      ObjectNode row = (ObjectNode) skipped;
      expected.add(row.set("skipped", row.remove("reason")));
    }
    assertEquals(comparable(expected), comparable(nodesOf(rows)));
  }

  /** Asserts that the errors in the rows are those that the command prints, and returns them. */
  static String assertErrorsEqualCommands(SparsityReport report, Path path) throws Exception {
    Process process = command(path).redirectOutput(Redirect.DISCARD).start();
    String printed = new String(process.getErrorStream().readAllBytes(), UTF_8).strip();
    assertEquals(2, process.waitFor());
    String errors =
        report.errorsAsRows(true).load(path.toString()).collectAsList().stream()
            .filter(row -> row.getAs("error") != null)
            .map(row -> "ndops: " + localPath(row.getAs("file")) + ": " + row.getAs("error"))
            .collect(Collectors.joining("\n"));
    assertEquals(printed, errors);
    return errors;
  }

  /** Asserts that there is one row, which is an error with this cause. */
  static void assertOnlyError(Dataset<Row> rows, String cause) {
    List<Row> all = rows.collectAsList();
    assertEquals(1, all.size(), all::toString);
    assertTrue(String.valueOf(all.get(0).<Object>getAs("error")).contains(cause), all::toString);
  }

  private static ProcessBuilder command(Object... arguments) {
    List<String> words = new ArrayList<>();
    words.addAll(
        List.of(System.getProperty("ndops.nativeBuild") + "/bin/ndops", "report", "--json"));
    List.of(arguments).forEach(argument -> words.add(argument.toString()));
    return new ProcessBuilder(words);
  }

  /** Without the scheme and the bucket. */
  private static String localPath(String file) {
    return file.replaceFirst("^\\w+:(//\\w+)?", "");
  }

  private static List<ObjectNode> nodesOf(Dataset<Row> rows) throws IOException {
    List<ObjectNode> nodes = new ArrayList<>();
    for (Row row : rows.collectAsList()) {
      ObjectNode node = (ObjectNode) JSON.readTree(row.json());
      nodes.add(node.put("file", localPath(node.get("file").asText())));
    }
    return nodes;
  }

  /** Sorted, and without nulls, since the two have different columns that do not apply. */
  private static List<ObjectNode> comparable(List<ObjectNode> rows) {
    for (ObjectNode row : rows) {
      row.properties().removeIf(field -> field.getValue().isNull());
      if (row.has("zero_fraction")) {
        row.put("zero_fraction", row.get("zero_fraction").asDouble());
      }
    }
    rows.sort(Comparator.comparing(row -> row.get("file") + " " + row.get("name")));
    return rows;
  }
}
