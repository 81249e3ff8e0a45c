package org.ndops;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.ndops.internal.Utf8;

/** Named tensors, kept open for a native call. */
final class HeldTensors implements AutoCloseable {
  final byte[][] names;
  final long[] handles;

  // A private copy, so that whatever other threads do, what is released is what was acquired.
  private final List<Tensor> values = new ArrayList<>();
  private int held;

  HeldTensors(Map<String, Tensor> tensors) {
    List<String> keys = new ArrayList<>();
    tensors.forEach(
        (name, tensor) -> {
          keys.add(Objects.requireNonNull(name, "a name is null"));
          values.add(Objects.requireNonNull(tensor, "a tensor is null"));
        });
    NativeLibrary.require();
    names = Utf8.encode(keys);
    handles = new long[values.size()];
    try {
      for (; held < handles.length; held++) {
        handles[held] = values.get(held).acquire();
      }
    } finally {
      if (held < handles.length) {
        close();
      }
    }
  }

  void requireWritable() {
    values.forEach(Tensor::requireWritable);
  }

  @Override
  public void close() {
    values.subList(0, held).forEach(Tensor::release);
  }
}
