package org.ndops;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class PruningTest {
  private static final Path EXAMPLE =
      Path.of(System.getProperty("ndops.examples"), "fashion/pruned_mlp.safetensors").normalize();

  @TempDir Path folder;

  @Test
  void aFileIsPrunedAsTheCommandPrunesIt() throws Exception {
    Path ours = folder.resolve("ours.safetensors");
    Path theirs = folder.resolve("theirs.safetensors");
    Pruning pruning = Pruning.of(EXAMPLE, ours, "--sparsity", "0.95");
    String ndops = Fixtures.BUILD + "/bin/ndops";
    new ProcessBuilder(ndops, "prune", "" + EXAMPLE, "-o", "" + theirs, "--sparsity=0.95")
        .start()
        .waitFor();
    assertArrayEquals(Files.readAllBytes(theirs), Files.readAllBytes(ours));
    assertTrue(Report.of(ours, pruning.gate()).passed());
    assertFalse(Report.of(EXAMPLE, pruning.gate()).passed());
    NdopsException taken =
        assertThrows(NdopsException.class, () -> Pruning.of(EXAMPLE, ours, "--nm", "2:4"));
    assertEquals(NdopsException.BAD_FILE, taken.status());
  }

  @Test
  void anInterruptLeavesNothing() {
    Thread.currentThread().interrupt();
    NdopsException stopped =
        assertThrows(
            NdopsException.class, () -> Pruning.of(EXAMPLE, folder.resolve("out"), "--nm=2:4"));
    assertTrue(Thread.interrupted());
    assertEquals(NdopsException.CANCELLED, stopped.status());
    assertArrayEquals(new String[0], folder.toFile().list());
  }

  @Test
  void tensorsArePrunedInPlaceUnlessTheyAreReadOnly() {
    Tensor weight = Tensor.of(new float[] {4, -1, 2, 3}, 1, 4);
    Tensor stem = Tensor.of(new float[] {1, 2, 3}, 1, 3);
    Pruning pruning = Pruning.of(Map.of("fc.weight", weight, "stem.weight", stem), "--nm", "2:4");
    assertArrayEquals(new float[] {4, 0, 0, 3}, weight.toFloatArray());
    assertEquals(List.of("fc.weight"), pruning.names());
    assertTrue(pruning.messages().get(0).startsWith("stem.weight is left as it is"));

    ByteBuffer fixed = ByteBuffer.allocateDirect(16).asReadOnlyBuffer();
    Tensor view = Tensor.wrap(fixed.order(ByteOrder.nativeOrder()), DataType.FLOAT32, 1, 4);
    assertThrows(IllegalArgumentException.class, () -> Pruning.of(Map.of("w", view), "--nm=2:4"));
  }
}
