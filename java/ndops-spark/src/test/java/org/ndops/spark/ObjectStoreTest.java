package org.ndops.spark;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.ndops.spark.Reports.SAMPLES;
import static org.ndops.spark.Reports.SPARK;
import static org.ndops.spark.Reports.assertEqualsCommand;
import static org.ndops.spark.Reports.assertOnlyError;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.zip.ZipEntry;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.StorageStatistics;
import org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The report through S3A, on a server of the test's own. */
class ObjectStoreTest {
  private static final int MIB = 1 << 20;

  /** What a stream may read beside elements: a header, or a short gap. */
  private static final int SLACK = 128 << 10;

  private static S3Server server;
  private static CountingProxy proxy;

  private final SparsityReport report = new SparsityReport(SPARK);

  private final long bytesReadBefore = bytesEverRead();

  @TempDir Path folder;

  @BeforeAll
  static void start(@TempDir Path data) throws Exception {
    server = new S3Server(data);
    proxy = new CountingProxy(server.port);
    // With these, S3A looks for no credentials and no region, and so contacts no other host.
    Configuration hadoop = SPARK.sparkContext().hadoopConfiguration();
    Map.of(
            "aws.credentials.provider",
            SimpleAWSCredentialsProvider.class.getName(),
            "access.key",
            S3Server.KEY,
            "secret.key",
            S3Server.SECRET,
            "endpoint",
            S3Server.endpointAt(proxy.port()),
            "endpoint.region",
            S3Server.REGION,
            "path.style.access",
            "true",
            "connection.ssl.enabled",
            "false")
        .forEach((key, value) -> hadoop.set("fs.s3a." + key, value));
    hadoop.set("fs.s3a.retry.limit", "0"); // or S3A would mend a broken connection by itself
    hadoop.set("fs.s3a.experimental.input.fadvise", "random"); // as on a cluster tuned for Parquet
  }

  @AfterAll
  static void stop() throws Exception {
    if (server != null) {
      server.stop();
    }
    if (proxy != null) {
      proxy.close();
    }
  }

  @BeforeEach
  void forgetEarlierRequests() {
    proxy.reset();
  }

  /** By S3A's count. What the server sends also depends on how large the socket's buffers grow. */
  private static long bytesEverRead() {
    StorageStatistics statistics = FileSystem.getGlobalStorageStatistics().get("s3a");
    return statistics == null ? 0 : statistics.getLong("bytesRead");
  }

  private void assertReadsAbout(long neededBytes) {
    long read = bytesEverRead() - bytesReadBefore;
    String found = read + " bytes in " + proxy;
    assertTrue(read >= neededBytes, found);
    assertTrue(read <= neededBytes + proxy.downloads.size() * SLACK, found);
  }

  private void assertDownloads(int count, long neededBytes) {
    assertEquals(count, proxy.downloads.size(), proxy::toString);
    assertReadsAbout(neededBytes);
  }

  private Path matrixOf(int mebibytes) throws IOException {
    return new SafetensorsWriter()
        .add("fc.weight", "F64", 64, 128 * mebibytes, 1024)
        .write(folder.resolve("model.safetensors"));
  }

  @Test
  void aLargeTensorCostsOneGetForItsHeaderAndOneForEachTask() throws Exception {
    Path file = matrixOf(32);
    assertEqualsCommand(report.splitBytes(8 * MIB).load(server.upload(file)), file);
    assertDownloads(1 + 4, 32 * MIB);
    // A HEAD for each task that counts, and six to find the file, plan and finish.
    assertTrue(proxy.requests.get() <= proxy.downloads.size() + 4 + 6, proxy::toString);
  }

  @Test
  void aMaskedWeightCostsTwoGetsForEachTask() throws Exception {
    Path file =
        new SafetensorsWriter()
            .add("fc.weight_mask", "U8", 8, 2048, 1024)
            .add("fc.weight_orig", "F64", 64, 2048, 1024)
            .write(folder.resolve("model.safetensors"));
    assertEqualsCommand(report.splitBytes(9 * MIB).load(server.upload(file)), file);
    assertDownloads(1 + 2 * 2, 18 * MIB);
  }

  @Test
  void manySmallLayersWithMasksCostOneGetForEachTask() throws Exception {
    SafetensorsWriter model = new SafetensorsWriter();
    for (int layer = 0; layer < 100; layer++) {
      model.add(layer + ".bias", "F32", 32, 128);
      model.add(layer + ".weight_mask", "F32", 32, 128, 128);
      model.add(layer + ".weight_orig", "F32", 32, 128, 128);
    }
    Path file = model.write(folder.resolve("model.safetensors"));
    assertEqualsCommand(report.splitBytes(7 * MIB).load(server.upload(file)), file);
    assertDownloads(1 + 2, Files.size(file));
  }

  @Test
  void aTensorThatIsNotSelectedIsNotDownloaded() throws Exception {
    Path file =
        new SafetensorsWriter()
            .add("first", "F32", 32, 64, 64)
            .add("large", "F64", 64, 1024, 1024)
            .add("second", "F32", 32, 64, 64)
            .add("large too", "F64", 64, 1024, 1024)
            .write(folder.resolve("model.safetensors"));
    report.exclude("large*").splitBytes(64 * MIB);
    assertEqualsCommand(report.load(server.upload(file)), file, "--exclude=large*");
    assertDownloads(1 + 2, 2 * 64 * 64 * 4);
  }

  @ParameterizedTest
  @ValueSource(ints = {ZipEntry.STORED, ZipEntry.DEFLATED})
  void anNpzMemberCostsAFewGetsWhateverItsSize(int method) throws Exception {
    Path file = new NpzWriter().add("w", 2048, 1024, false).write(folder.resolve("m.npz"), method);
    assertEqualsCommand(report.splitBytes(4 * MIB).load(server.upload(file)), file);
    assertTrue(proxy.downloads.size() <= 8, proxy::toString);
    assertReadsAbout(Files.size(file));
  }

  @Test
  void aShardedFolderGivesTheCommandsRows() throws Exception {
    SafetensorsWriter.writeShards(
        folder.resolve("step 1"),
        new SafetensorsWriter().add("a", "F32", 32, 100, 64).add("w_orig", "F16", 16, 100, 64),
        new SafetensorsWriter().add("w_mask", "U8", 8, 100, 64));
    new SafetensorsWriter().add("a", "F32", 32, 8, 8).write(folder.resolve("vae/m.safetensors"));
    Files.writeString(folder.resolve("step 1/config.json"), "{}");
    String path = server.upload(folder);
    assertEqualsCommand(report.splitBytes(10_000).load(path), folder);
    assertEqualsCommand(report.load(path + "/step*"), folder.resolve("step 1"));
  }

  @Test
  void aQuantisedWeightCostsAGetForEachOfItsPartsInEachTask() throws Exception {
    Path file =
        new SafetensorsWriter()
            .add("fc.qweight", "I32", 32, 512, 4096)
            .add("fc.qzeros", "I32", 32, 32, 512)
            .add("fc.scales", "F16", 16, 32, 4096)
            .write(folder.resolve("model.safetensors"));
    Files.writeString(folder.resolve("quantize_config.json"), "{\"bits\": 4, \"group_size\": 128}");
    String path = server.upload(folder) + "/model.safetensors";
    assertEqualsCommand(report.splitBytes(5 * MIB).load(path), file);
    assertTrue(proxy.downloads.size() <= 2 + 2 * 3, proxy::toString);
    assertReadsAbout(Files.size(file));
  }

  @Test
  void findingTheTensorsOfAnOnnxFileCostsAGetForEachLargeOne() throws Exception {
    OnnxWriter model = new OnnxWriter();
    for (int layer = 0; layer < 8; layer++) {
      model.add(layer + ".large", 256, 1024).add(layer + ".small", 16, 16);
    }
    Path file = model.write(folder.resolve("model.onnx"));
    assertEqualsCommand(report.splitBytes(5 * MIB).load(server.upload(file)), file);
    assertEquals(1 + 8 + 2, proxy.downloads.size(), proxy::toString);
  }

  @ParameterizedTest
  @ValueSource(strings = {"onnx_plain_external", "gguf_split", "gptq_4", "state_dict_zip2"})
  void aModelFindsItsOtherFilesAmongTheObjects(String sample) throws Exception {
    Path model = SAMPLES.resolve(sample);
    assertEqualsCommand(report.splitBytes(2000).load(server.upload(model)), model);
  }

  @Test
  void aBrokenConnectionIsRetriedAndCountedOnce() throws Exception {
    Path file = matrixOf(8);
    proxy.breaksOne.set(true);
    report.errorsAsRows(true).splitBytes(4 * MIB);
    assertEqualsCommand(report.load(server.upload(file)), file);
    assertFalse(proxy.breaksOne.get());
    // One task began again from its first byte.
    assertDownloads(1 + 2 + 1, 10 * MIB - SLACK);
    assertEquals(1 + 2, Set.copyOf(proxy.downloads).size(), proxy::toString);
  }

  @Test
  void anObjectThatIsReplacedByOneOfItsSizeDuringTheJobIsRefused() throws Exception {
    Path file = matrixOf(8);
    String path = server.upload(file);
    byte[] other = Files.readAllBytes(file);
    other[other.length - 1] ^= 1;
    Files.write(file, other);
    AtomicBoolean isReplaced = new AtomicBoolean();
    proxy.watcher =
        offset -> {
          if (offset > MIB && !isReplaced.getAndSet(true)) {
            server.upload(file);
          }
        };
    report.errorsAsRows(true).splitBytes(4 * MIB);
    assertOnlyError(report.load(path), "the file changed while it was read");
  }
}
