package org.ndops;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.ndops.Fixtures.shape;

import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.OptionalDouble;
import org.junit.jupiter.api.Test;

class DiffTest {
  private static final Path EXAMPLE =
      Path.of(System.getProperty("ndops.examples"), "fashion/pruned_mlp.safetensors").normalize();

  private final Tensor before = Tensor.of(new float[] {0, 0, 0, 0, 1, 2, 3, 4}, 2, 4);
  private final Tensor after = Tensor.of(new long[] {0, 0, 0, 9, 0, 0, 3, 4}, 2, 4);

  @Test
  void aDiffOfFilesIsTheCommands() throws Exception {
    String ndops = Fixtures.BUILD + "/bin/ndops";
    String path = EXAMPLE.toString();
    Process command = new ProcessBuilder(ndops, "diff", "--json", "--weights", path, path).start();
    Diff diff = Diff.of(EXAMPLE, EXAMPLE, "--weights");
    assertEquals(new String(command.getInputStream().readAllBytes(), UTF_8), diff.json());
    assertTrue(diff.passed());
  }

  @Test
  void tensorsInMemoryGiveEveryField() {
    Diff diff =
        Diff.of(
            Map.of("fc.weight", before, "head.weight", before),
            Map.of("module.fc.weight", after),
            "--keeps-zeros",
            "--page");
    for (Diff.Row row : List.of(diff.rows().get(0), diff.total())) {
      assertEquals(
          List.of(8L, 4L, 5L, 2L, 1L),
          List.of(
              row.elements(), row.zerosBefore(), row.zerosAfter(), row.pruned(), row.regrown()));
      assertEquals(OptionalDouble.of(0.4), row.overlap());
      assertEquals(List.of(), row.notes());
    }
    assertEquals("[fc.weight: 2 pruned, 1 regrown]", diff.rows().toString());
    assertArrayEquals(shape(2, 4), diff.rows().get(0).shape());
    assertEquals(Map.of("head.weight", "only in A"), diff.unmatched());
    assertFalse(diff.passed());
    assertEquals("  fc.weight: 1 of 4 zeros regrew", diff.messages().get(1));
    assertTrue(diff.html().startsWith("<!doctype html>"));
  }

  @Test
  void tensorsOfOnlyZerosHaveNoOverlap() {
    Map<String, Tensor> zeros = Map.of("w", Tensor.of(new float[2], 2));
    assertEquals(OptionalDouble.empty(), Diff.of(zeros, zeros).total().overlap());
  }

  @Test
  void aMissingFileAndAClosedTensorThrow() {
    NdopsException missing =
        assertThrows(NdopsException.class, () -> Diff.of(EXAMPLE, Path.of("absent")));
    assertEquals(NdopsException.BAD_FILE, missing.status());
    after.close();
    assertThrows(
        IllegalStateException.class, () -> Diff.of(Map.of("w", before), Map.of("w", after)));
  }
}
