package org.ndops;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.ndops.Fixtures.assertHolds;
import static org.ndops.Fixtures.assertRefused;
import static org.ndops.Fixtures.assertStatus;
import static org.ndops.Fixtures.shape;

import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;

class CallTest {
  private final Tensor x = Tensor.of(new double[] {0, 1, 0, 2}, 2, 2);

  @Test
  void aCallCanBeChangedAndRunAgain() {
    Call count = Ops.call("count_nonzero").inputs(x).iArgs(0);
    assertHolds(count.evaluate().get(0), shape(2), 0, 2);
    assertHolds(count.iArgs(1).bArgs(true).evaluate().get(0), shape(2, 1), 1, 1);
    assertHolds(Ops.call("where").inputs(x).evaluate().get(0), shape(2, 2), 0, 1, 1, 1);
  }

  @Test
  void executeWritesIntoTheCallersOutputs() {
    Tensor out = Tensor.zeros(DataType.FLOAT16, 2);
    Ops.call("zero_fraction").inputs(x).iArgs(1).execute(out);
    assertHolds(out, shape(2), 0.5, 0.5);
  }

  @Test
  void aRefusalHasTheNativeStatusAndMessageAndWritesNothing() {
    Tensor three = Tensor.of(new long[] {7, 7, 7}, 3);
    assertStatus(NdopsException.UNKNOWN_OP, "'zero_fraction'", () -> Ops.call("zero_fracton"));
    assertStatus(NdopsException.UNKNOWN_OP, "no op", () -> Ops.call("Where\0more"));
    assertStatus(NdopsException.BAD_INPUT, "select", () -> Ops.call("select").evaluate());
    assertStatus(NdopsException.BAD_SHAPE, "[3]", () -> Ops.select(three, x, x));
    assertStatus(NdopsException.BAD_RANK, "rank", () -> Ops.whereNp(Tensor.of(new int[] {1})));
    assertStatus(NdopsException.BAD_ARGUMENTS, "axis", () -> Ops.countZeroAlong(x, 2));
    assertStatus(NdopsException.OUT_OF_MEMORY, "memory", () -> Ops.whereFixed(x, 1L << 55));
    assertStatus(
        NdopsException.OUT_OF_MEMORY, "memory", () -> Tensor.zeros(DataType.INT8, 1L << 60));
    assertStatus(NdopsException.BAD_PARAMS, "none.so", () -> Ndops.loadPlugin(Path.of("none.so")));
    assertStatus(
        NdopsException.BAD_OUTPUT,
        "[3]",
        () -> Ops.call("count_zero").inputs(x).iArgs(0).execute(three));
    assertHolds(three, shape(3), 7, 7, 7);
  }

  @Test
  void aPluginsOpsAreCalledByName() {
    Ndops.loadPlugin(Fixtures.PLUGIN);
    assertTrue(Ndops.ops().contains("affine"));
    Call affine = Ops.call("affine").inputs(x).iArgs(3).tArgs(0.5).bArgs(true);
    List<Tensor> outputs = affine.evaluate();
    assertEquals(2, outputs.size());
    assertHolds(outputs.get(0), shape(2, 2), -3, -3.5, -3, -4);
    assertHolds(outputs.get(1), shape(), 4);
    assertStatus(NdopsException.VALIDATION, "größe 😀 \ufffd", () -> affine.tArgs(0).evaluate());
  }

  @Test
  void theTutorialsOpNeedsNoJavaOfItsOwn() {
    Ndops.loadPlugin(Fixtures.BUILD.resolve("lib/libfiring_counts.so"));
    Tensor activations = Tensor.of(new float[] {0.5f, 2, 0, -1, 3, 1.5f}, 2, 3);
    Tensor counts = Ops.call("firing_counts").inputs(activations).tArgs(1).evaluate().get(0);
    assertHolds(counts, shape(3), 0, 2, 1);
  }

  @Test
  void theLibraryDescribesItself() {
    assertTrue(Ndops.version().matches("\\d+\\.\\d+\\.\\d+"), Ndops.version());
    assertFalse(Ndops.backend("cpu").isEmpty());
    assertRefused(NdopsException.class, "tpu", () -> Ndops.backend("tpu"));
    int usual = Ndops.threads();
    Ndops.setThreads(1);
    assertEquals(1, Ndops.threads());
    Ndops.setThreads(0);
    assertEquals(usual, Ndops.threads());
    assertRefused(IllegalArgumentException.class, "-1", () -> Ndops.setThreads(-1));
  }
}
