package org.ndops;

import java.lang.ref.Reference;
import java.nio.file.Path;
import java.util.List;
import java.util.function.LongFunction;
import org.ndops.internal.Reply;
import org.ndops.internal.Utf8;

/**
 * The tensors in a model file, a shard index or a folder. Only headers are read until a tensor is
 * loaded.
 *
 * <p>Any number of threads may use a checkpoint, and may close it at any time: calls in progress
 * finish first, and later ones throw {@link IllegalStateException}. A file that cannot be read, or
 * a name that it does not hold, is an {@link NdopsException} with the status {@link
 * NdopsException#BAD_FILE}.
 */
public final class Checkpoint implements AutoCloseable {
  private final Handle handle;

  private Checkpoint(long address) {
    handle = new Handle(this, Handle.Kind.CHECKPOINT, address, null);
  }

  /** Reads the headers under a path. A folder is searched as {@code ndops report} searches it. */
  public static Checkpoint open(Path path) {
    NativeLibrary.require();
    return new Checkpoint(Native.openCheckpoint(Utf8.encode(Native.nameOf(path))));
  }

  /** Returns the tensors' names in natural order, so that layer 2 comes before layer 10. */
  public List<String> names() {
    return new Reply(call(Native::namesIn)).list(Reply::text);
  }

  /** Returns the type of the tensor that {@link #load} would give. */
  public DataType dataType(String name) {
    return DataType.values()[(int) describe(name).number()];
  }

  /** Returns the shape of the tensor that {@link #load} would give. */
  public long[] shape(String name) {
    Reply typeAndShape = describe(name);
    typeAndShape.number();
    return typeAndShape.numbers();
  }

  /**
   * Reads the tensor that a report counts, with any mask applied. Quantised weights come as
   * float32, and sparse ones as dense. The result is row-major and on the CPU. The caller closes
   * it, and it may outlive this checkpoint.
   */
  public Tensor load(String name) {
    return Tensor.adopt(call(address -> Native.load(address, Utf8.encode(name)))).get(0);
  }

  /** Frees the headers and closes the files: now, or when the calls in progress end. */
  @Override
  public void close() {
    handle.close();
  }

  private Reply describe(String name) {
    return new Reply(call(address -> Native.describe(address, Utf8.encode(name))));
  }

  private <T> T call(LongFunction<T> entryPoint) {
    long address = handle.acquire();
    try {
      return entryPoint.apply(address);
    } finally {
      handle.release();
      Reference.reachabilityFence(this);
    }
  }
}
