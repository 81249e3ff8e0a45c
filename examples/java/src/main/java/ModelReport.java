import java.nio.file.Path;
import java.util.Arrays;
import java.util.Map;
import org.ndops.Checkpoint;
import org.ndops.Report;
import org.ndops.Tensor;

/** Run with: java -cp ndops.jar ModelReport.java examples/fashion/pruned_mlp.safetensors */
public final class ModelReport {
  private ModelReport() {}

  public static void main(String[] args) {
    Path model = Path.of(args[0]);
    Report report = Report.of(model, "--weights", "--min-sparsity", "0.8");
    for (Report.Row row : report.rows()) {
      System.out.println(row.name() + ": " + row.zeros() + " zeros in " + row.elements());
    }
    System.out.println("at least 80% of the weights are zero: " + report.passed());
    report.messages().forEach(System.err::println);

    try (Checkpoint checkpoint = Checkpoint.open(model);
        Tensor weight = checkpoint.load("fc1.weight")) {
      System.out.println("names: " + checkpoint.names());
      System.out.println("fc2.weight is " + Arrays.toString(checkpoint.shape("fc2.weight")));
      Report inMemory = Report.of(Map.of("fc1.weight", weight), "--threshold", "0.05");
      System.out.println("within 0.05 of zero: " + inMemory.rows().get(0).zeros());
    }
  }
}
