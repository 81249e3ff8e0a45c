package org.ndops;

import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.ndops.internal.Reply;
import org.ndops.internal.Utf8;

/**
 * What {@code ndops prune} has done to a model. It is immutable, and holds no native memory.
 *
 * <pre>{@code
 * Pruning pruning = Pruning.of(Path.of("model"), Path.of("pruned"), "--nm", "2:4");
 * boolean passed = Report.of(Path.of("pruned"), pruning.gate()).passed();
 * }</pre>
 *
 * <p>The flags are those of that command. A refusal throws an {@link NdopsException}.
 */
public final class Pruning {
  private final List<String> names;
  private final List<String> messages;
  private final List<String> gate;

  private Pruning(byte[] bytes) {
    Reply reply = new Reply(bytes);
    names = reply.list(Reply::text);
    messages = reply.list(Reply::text);
    gate = reply.list(Reply::text);
  }

  /**
   * Writes a pruned copy of a file or a folder, which appears whole or not at all. Interrupting the
   * calling thread ends the work, as it does for a {@link Report}.
   */
  public static Pruning of(Path input, Path output, String... flags) {
    List<String> paths = List.of(Native.nameOf(input), Native.nameOf(output));
    NativeLibrary.require();
    return new Pruning(Native.prunePath(Utf8.encode(paths), Utf8.encode(List.of(flags))));
  }

  /**
   * Prunes named tensors in place, on any devices. The names decide what is a weight, as they do in
   * a file. A tensor that cannot be pruned is refused before any is changed, and none may be
   * read-only.
   */
  public static Pruning of(Map<String, Tensor> tensors, String... flags) {
    try (HeldTensors held = new HeldTensors(tensors)) {
      held.requireWritable();
      return new Pruning(Native.pruneArrays(held.names, held.handles, Utf8.encode(List.of(flags))));
    }
  }

  /** Returns the names of the tensors that were pruned. */
  public List<String> names() {
    return names;
  }

  /** Returns what the command would write to standard error, such as what it left alone. */
  public List<String> messages() {
    return messages;
  }

  /** Returns the flags with which a {@link Report} checks the result. */
  public String[] gate() {
    return gate.toArray(new String[0]);
  }
}
