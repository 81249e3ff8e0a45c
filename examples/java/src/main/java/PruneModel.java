import java.nio.file.Path;
import org.ndops.Pruning;
import org.ndops.Report;

/** Run with: java -cp ndops.jar PruneModel.java examples/fashion/pruned_mlp.safetensors OUT */
public final class PruneModel {
  private PruneModel() {}

  public static void main(String[] args) {
    Path pruned = Path.of(args[1]);
    Pruning pruning = Pruning.of(Path.of(args[0]), pruned, "--nm", "2:4", "--force");
    pruning.messages().forEach(System.err::println);
    System.out.println("pruned: " + pruning.names());
    System.out.println("they are 2:4: " + Report.of(pruned, pruning.gate()).passed());
  }
}
