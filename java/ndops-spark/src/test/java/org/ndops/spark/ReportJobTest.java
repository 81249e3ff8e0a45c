package org.ndops.spark;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.ndops.spark.Reports.EXAMPLE;
import static org.ndops.spark.Reports.SAMPLES;
import static org.ndops.spark.Reports.SPARK;
import static org.ndops.spark.Reports.assertEqualsCommand;

import java.io.File;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.spi.ToolProvider;
import org.apache.spark.sql.AnalysisException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.ndops.Ops;

class ReportJobTest {
  @TempDir Path folder;

  @Test
  void theJobTakesTheCommandsOptionsAndNeverOverwrites() throws Exception {
    List<String> same =
        List.of(
            "--threshold",
            "0.02",
            "--nm=1:2",
            "--nm-axis",
            "-2",
            "--include",
            "*.weight",
            "--exclude",
            "fc1*",
            EXAMPLE.toString());
    String output = folder.resolve("report").toString();
    List<String> arguments = new ArrayList<>(same);
    arguments.addAll(List.of("--errors-as-rows", "--output", output));
    ReportJob job = new ReportJob(arguments.toArray(String[]::new));
    job.run(SPARK);
    assertThrows(AnalysisException.class, () -> job.run(SPARK));
    assertEqualsCommand(SPARK.read().parquet(output), same.toArray());
  }

  @Test
  void theJobSelectsWeightsAndTakesTheLastOfARepeatedFlag() throws Exception {
    String output = folder.resolve("report").toString();
    String example = EXAMPLE.toString();
    new ReportJob(
            "--output=unused",
            "--nm-axis=0",
            "--weights",
            example,
            "--nm-axis",
            "flat",
            "--output",
            output)
        .run(SPARK);
    assertEqualsCommand(SPARK.read().parquet(output), example, "--weights", "--nm-axis=flat");
  }

  @Test
  void whatLiesBesideTheModelIsCountedOnlyWithAll() throws Exception {
    String file = SAMPLES.resolve("training_checkpoint/last.ckpt").toString();
    SparsityReport report = new SparsityReport(SPARK).splitBytes(100);
    assertEqualsCommand(report.all(true).load(file), file, "--all");
    assertEqualsCommand(report.all(false).load(file), file);

    String output = folder.resolve("report").toString();
    new ReportJob("--all", file, "--output", output).run(SPARK);
    assertEquals(1, SPARK.read().parquet(output).where("name like '%.0.exp_avg'").count());
  }

  @Test
  void aWrongCallExitsWith2BeforeSparkStarts() throws Exception {
    String java = System.getProperty("java.home") + "/bin/java";
    String classes = System.getProperty("java.class.path");
    Process process =
        new ProcessBuilder(
                java, "-cp", classes, ReportJob.class.getName(), "--output=o", "--nm=5:4", "model")
            .redirectErrorStream(true)
            .start();
    String said = new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
    assertEquals(2, process.waitFor());
    assertTrue(said.matches("(?s).*--nm takes .*, not '5:4'\nusage: spark-submit .*"), said);
  }

  @ParameterizedTest
  @CsvSource({
    "model, --output and at least one path",
    "--output out, --output and at least one path",
    "model --output, --output needs a value",
    "model --nm 4, --nm takes N:M",
    "model --nm 5:4, --nm takes N:M",
    "model --threshold small, --threshold takes a number that is 0 or more",
    "model --split-bytes 0, --split-bytes cannot be '0'",
    "model --split-bytes 1M, --split-bytes cannot be '1M'",
    "model --out folder, there is no option --out",
    "model --html page, there is no option --html"
  })
  void aWrongCommandLineIsNamed(String line, String cause) {
    String message =
        assertThrows(IllegalArgumentException.class, () -> new ReportJob(line.split(" ")))
            .getMessage();
    assertTrue(message.contains(cause), message);
  }

  /** Maven has not always made the jar by now. */
  private String jarOf(Class<?> type) throws Exception {
    Path classes = Path.of(type.getProtectionDomain().getCodeSource().getLocation().toURI());
    if (!Files.isDirectory(classes)) {
      return classes.toString();
    }
    String jar = folder.resolve(type.getSimpleName() + ".jar").toString();
    String[] arguments = {"cf", jar, "-C", classes.toString(), "."};
    assertEquals(0, ToolProvider.findFirst("jar").get().run(System.out, System.err, arguments));
    return jar;
  }

  /** Lays out Spark's jars as its download does. ndops is not among them. */
  private Path sparkHome() throws Exception {
    Path jars = Files.createDirectories(folder.resolve("spark/jars"));
    int count = 0;
    for (String entry : System.getProperty("java.class.path").split(File.pathSeparator)) {
      String name = Path.of(entry).getFileName().toString();
      if (name.endsWith(".jar") && !name.startsWith("ndops")) {
        Files.createSymbolicLink(jars.resolve(count++ + name), Path.of(entry));
      }
    }
    return jars.getParent();
  }

  @Test
  void twoExecutorProcessesLoadTheLibraryFromTheSubmittedJar() throws Exception {
    Path home = sparkHome();
    Path events = Files.createDirectory(folder.resolve("events"));
    String output = folder.resolve("report").toString();
    String quickStart = "-XX:TieredStopAtLevel=1";
    List<String> command = new ArrayList<>();
    command.addAll(List.of(System.getProperty("java.home") + "/bin/java", quickStart));
    command.add("@" + Path.of("spark.options").toAbsolutePath());
    command.addAll(List.of("-cp", home + "/jars/*", "org.apache.spark.deploy.SparkSubmit"));
    command.addAll(List.of("--master", "local-cluster[2,1,1024]"));
    for (String setting :
        List.of(
            "ui.enabled=false",
            "cores.max=2",
            "scheduler.minRegisteredResourcesRatio=1",
            "scheduler.maxRegisteredResourcesWaitingTime=120s",
            "executor.extraJavaOptions=" + quickStart,
            "serializer=org.apache.spark.serializer.KryoSerializer",
            "eventLog.enabled=true",
            "eventLog.dir=" + events)) {
      command.addAll(List.of("--conf", "spark." + setting));
    }
    command.addAll(List.of("--jars", jarOf(Ops.class), "--class", ReportJob.class.getName()));
    command.addAll(List.of(jarOf(ReportJob.class), "--output", output, "--split-bytes", "20000"));
    command.add(EXAMPLE.toString());

    Path log = folder.resolve("log");
    ProcessBuilder submit = new ProcessBuilder(command).directory(folder.toFile());
    submit
        .environment()
        .putAll(Map.of("SPARK_HOME", home.toString(), "SPARK_SCALA_VERSION", "2.12"));
    Process process = submit.redirectErrorStream(true).redirectOutput(log.toFile()).start();
    if (!process.waitFor(5, TimeUnit.MINUTES)) {
      process.descendants().forEach(ProcessHandle::destroyForcibly);
      process.destroyForcibly();
    }
    assertEquals(0, process.waitFor(), Files.readString(log));

    assertEqualsCommand(SPARK.read().parquet(output), EXAMPLE);
    long executorsThatCounted =
        Files.readAllLines(events.toFile().listFiles(file -> !file.isHidden())[0].toPath()).stream()
            .filter(event -> event.contains("\"SparkListenerTaskEnd\",\"Stage ID\":1,"))
            .filter(event -> event.contains("\"Reason\":\"Success\""))
            .map(event -> event.replaceAll(".*\"Executor ID\":\"(\\d+)\".*", "$1"))
            .distinct()
            .count();
    assertEquals(2, executorsThatCounted);
  }
}
