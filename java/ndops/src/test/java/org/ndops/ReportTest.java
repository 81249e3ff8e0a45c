package org.ndops;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.ndops.Fixtures.assertContains;
import static org.ndops.Fixtures.assertRefused;
import static org.ndops.Fixtures.assertStatus;
import static org.ndops.Fixtures.shape;
import static org.ndops.NdopsException.BAD_ARGUMENTS;
import static org.ndops.NdopsException.BAD_FILE;
import static org.ndops.NdopsException.CANCELLED;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ReportTest {
  private static final Path EXAMPLE =
      Path.of(System.getProperty("ndops.examples"), "fashion/pruned_mlp.safetensors").normalize();

  private final Map<String, Tensor> layer =
      Map.of(
          "fc.weight", Tensor.of(new float[] {1, 2, 3, 0, 0, 0, 0, 0, 0, 0, 0, 0}, 3, 4),
          "fc.bias", Tensor.of(new float[] {1, 1, 1}, 3));

  @Test
  void aReportOnAFileIsTheCommands() throws Exception {
    String ndops = Fixtures.BUILD + "/bin/ndops";
    Process command =
        new ProcessBuilder(ndops, "report", "--json", "--nm=1:2", EXAMPLE.toString()).start();
    Report report = Report.of(EXAMPLE, "--nm", "1:2");
    assertEquals(new String(command.getInputStream().readAllBytes(), UTF_8), report.json());
    assertEquals(EXAMPLE.toString(), report.rows().get(0).file());
    assertTrue(report.passed());
  }

  @Test
  void aDeepFolderDoesNotOverflowTheStack(@TempDir Path root) throws Exception {
    Path deepest = Files.createDirectories(root.resolve("d/".repeat(900)));
    Files.copy(EXAMPLE, deepest.resolve("model.safetensors"));
    FutureTask<Report> task = new FutureTask<>(() -> Report.of(root));
    new Thread(null, task, "small stack", 512 << 10).start();
    assertEquals(Report.of(EXAMPLE).zeroFraction(), task.get().zeroFraction());
  }

  @Test
  void tensorsInMemoryGiveEveryField() {
    Report report = Report.of(layer);
    assertEquals(9 / 15.0, report.zeroFraction());
    Report.Row weight = report.rows().get(1);
    assertEquals(
        List.of("", "fc.weight", "float32", "weight", 12L, 9L, List.of()),
        List.of(
            weight.file(),
            weight.name(),
            weight.dtype(),
            weight.role(),
            weight.elements(),
            weight.zeros(),
            weight.notes()));
    assertEquals(OptionalLong.of(2), weight.zeroRows());
    assertEquals(OptionalLong.of(1), weight.zeroColumns());
    assertEquals(OptionalLong.of(1), weight.nmViolations());
    assertEquals(OptionalLong.of(1), weight.nmAxis());
    assertEquals(OptionalLong.empty(), report.rows().get(0).zeroRows());

    Report.Row byColumn = Report.of(layer, "--weights", "--nm=1:3", "--nm-axis=0").rows().get(0);
    assertEquals(OptionalLong.of(0), byColumn.nmViolations());
    assertEquals(OptionalLong.of(0), byColumn.nmAxis());
  }

  @Test
  void aReportCannotBeChanged() {
    Report report = Report.of(layer, "--weights");
    report.rows().get(0).shape()[0] = 7;
    assertArrayEquals(shape(3, 4), report.rows().get(0).shape());
    assertThrows(UnsupportedOperationException.class, report.rows()::clear);
  }

  @Test
  void aGateThatFailsSaysWhy() {
    assertTrue(Report.of(layer, "--weights", "--min-sparsity", "0.7").passed());
    Report all = Report.of(layer, "--min-sparsity", "0.7");
    assertFalse(all.passed());
    assertContains(all.messages().get(0), "--min-sparsity 0.7 fails");
  }

  @Test
  void thePageIsMadeOnRequest() {
    assertEquals("", Report.of(layer).html());
    assertContains(Report.of(layer, "--page").html(), "fc.weight");
  }

  @Test
  void aDamagedFileThrowsUnlessTheReportKeepsGoing(@TempDir Path folder) throws Exception {
    List<Path> paths = List.of(Files.createFile(folder.resolve("empty.npy")), EXAMPLE);
    assertStatus(BAD_FILE, "empty.npy: the file is empty", () -> Report.of(paths));
    Report report = Report.of(paths, "--keep-going");
    assertFalse(report.passed());
    assertContains(report.messages().get(0), "empty.npy: the file is empty");
    assertEquals(Report.of(EXAMPLE).zeroFraction(), report.zeroFraction());
  }

  @Test
  void aWrongCallIsRefused() {
    assertStatus(BAD_ARGUMENTS, "a report has no flag '--json'", () -> Report.of(layer, "--json"));
    assertStatus(BAD_ARGUMENTS, "at least one path", () -> Report.of(List.of()));
    layer.get("fc.bias").close();
    assertRefused(IllegalStateException.class, "the tensor is closed", () -> Report.of(layer));
  }

  @Test
  void manyTensorsLeaveNoLocalReferences() {
    Map<String, Tensor> many = new HashMap<>();
    for (int n = 0; n < 1000; n++) {
      many.put("layer." + n, layer.get("fc.weight"));
    }
    assertEquals("layer.999: 9 of 12 are zero", Report.of(many).rows().get(999).toString());
  }

  @Test
  void anInterruptEndsAReportThatIsUnderWayAndStaysSet() {
    try (Tensor large = Tensor.zeros(DataType.INT8, 8192, 8192)) {
      Map<String, Tensor> aTerabyte = new HashMap<>();
      for (int n = 0; n < 16_384; n++) {
        aTerabyte.put("w" + n, large);
      }
      CompletableFuture.delayedExecutor(300, TimeUnit.MILLISECONDS)
          .execute(Thread.currentThread()::interrupt);
      assertStatus(CANCELLED, "cancelled", () -> Report.of(aTerabyte));
      assertStatus(CANCELLED, "cancelled", () -> Report.of(EXAMPLE));
      assertTrue(Thread.interrupted());
    }
  }
}
