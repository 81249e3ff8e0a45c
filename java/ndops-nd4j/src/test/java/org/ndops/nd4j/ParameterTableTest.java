package org.ndops.nd4j;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.nd4j.linalg.indexing.NDArrayIndex.all;
import static org.nd4j.linalg.indexing.NDArrayIndex.interval;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.ndops.Report;
import org.ndops.Tensor;

/** As in Deeplearning4j, all parameters are views of one vector, and a weight is [in, out]. */
class ParameterTableTest {
  private final INDArray parameters = Nd4j.ones(DataType.FLOAT, 8 * 4 + 4 + 4 * 3 + 3);
  private final Map<String, INDArray> table =
      Map.of(
          "0_W", parameters.get(interval(0, 32)).reshape('f', 8, 4),
          "0_b", parameters.get(interval(32, 36)).reshape(1, 4),
          "1_W", parameters.get(interval(36, 48)).reshape('f', 4, 3),
          "1_b", parameters.get(interval(48, 51)).reshape(1, 3));

  private static Report reportOn(Map<String, INDArray> table, String... flags) {
    Map<String, Tensor> tensors = new HashMap<>();
    table.forEach((name, array) -> tensors.put(name, Nd4jTensors.wrap(array)));
    try {
      return Report.of(tensors, flags);
    } finally {
      tensors.values().forEach(Tensor::close);
    }
  }

  @Test
  void weightsAreToldFromBiases() {
    assertEquals(
        List.of("0_W weight", "0_b other", "1_W weight", "1_b other"),
        reportOn(table).rows().stream()
            .map(row -> row.name() + " " + row.role())
            .collect(Collectors.toList()));
  }

  @Test
  void pruningEveryOtherInputShowsInTheRowsAndPassesTheGates() {
    String[] gates = {"--weights", "--min-sparsity=0.5", "--require-nm", "--nm-axis=0"};
    assertFalse(reportOn(table, gates).passed());
    table.get("0_W").get(interval(0, 2, 8), all()).assign(0);
    table.get("1_W").get(interval(0, 2, 4), all()).assign(0);
    assertEquals(51 - 22, parameters.sumNumber().intValue());

    Report report = reportOn(table, gates);
    assertTrue(report.passed(), report.messages()::toString);
    Report.Row first = report.rows().get(0);
    assertArrayEquals(new long[] {8, 4}, first.shape());
    assertEquals(OptionalLong.of(4), first.zeroRows());
    assertEquals(OptionalLong.of(0), first.zeroColumns());
  }

  @Test
  void aStridedViewGivesTheFiguresOfItsCopy() {
    INDArray whole = Nd4j.arange(600 * 400).fmod(7).castTo(DataType.FLOAT).reshape('f', 600, 400);
    INDArray view = whole.get(interval(5, 3, 600), interval(8, 392));
    assertEquals(
        reportOn(Map.of("0_W", view.dup('c'))).json(), reportOn(Map.of("0_W", view)).json());
  }
}
