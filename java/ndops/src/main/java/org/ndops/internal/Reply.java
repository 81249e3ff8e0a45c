package org.ndops.internal;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.Function;

/** Reads, in order, the values that a function of blas/jni returned; see reply.h there. */
public final class Reply {
  private final ByteBuffer rest;

  public Reply(byte[] bytes) {
    rest = ByteBuffer.wrap(bytes).order(ByteOrder.nativeOrder());
  }

  public long number() {
    return rest.getLong();
  }

  byte[] bytes() {
    byte[] bytes = new byte[(int) number()];
    rest.get(bytes);
    return bytes;
  }

  public String text() {
    return Utf8.decode(bytes());
  }

  public <T> List<T> list(Function<Reply, T> item) {
    List<T> items = new ArrayList<>();
    for (long left = number(); left > 0; left--) {
      items.add(item.apply(this));
    }
    return Collections.unmodifiableList(items);
  }

  public long[] numbers() {
    return list(Reply::number).stream().mapToLong(Long::longValue).toArray();
  }
}
