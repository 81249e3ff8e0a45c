package org.ndops.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.List;

/** Text crosses to native code as UTF-8 bytes, since JNI's own strings use another encoding. */
public final class Utf8 {
  private Utf8() {}

  public static byte[] encode(String text) {
    return text.getBytes(UTF_8);
  }

  public static byte[][] encode(List<String> texts) {
    return texts.stream().map(Utf8::encode).toArray(byte[][]::new);
  }

  static String decode(byte[] bytes) {
    return new String(bytes, UTF_8);
  }
}
