package org.ndops;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.function.Executable;

final class Fixtures {
  static final Path BUILD =
      Path.of(System.getProperty("ndops.nativeBuild")).toAbsolutePath().normalize();
  static final Path PLUGIN = BUILD.resolve("blas/jni/libndops_jni_test_plugin.so");
  static final Path OPENBLAS_MODULE = BUILD.resolve("lib/ndops/libndops_openblas.so");
  static final String INSTALLED = "-Dndops.library.path=" + BUILD.resolve("lib");

  private Fixtures() {}

  /** Writes a safetensors file. Single quotes in the header stand for double ones. */
  static Path writeSafetensors(Path file, String header, byte... data) throws IOException {
    byte[] json = header.replace('\'', '"').getBytes(StandardCharsets.UTF_8);
    ByteBuffer bytes = ByteBuffer.allocate(8 + json.length + data.length);
    bytes.order(ByteOrder.LITTLE_ENDIAN).putLong(json.length).put(json).put(data);
    return Files.write(file, bytes.array());
  }

  static void assertStatus(int status, String cause, Executable call) {
    assertEquals(status, assertRefused(NdopsException.class, cause, call).status());
  }

  static ByteBuffer direct(int bytes) {
    return ByteBuffer.allocateDirect(bytes).order(ByteOrder.nativeOrder());
  }

  static long[] shape(long... lengths) {
    return lengths;
  }

  /** Also closes the tensor. */
  static void assertHolds(Tensor tensor, long[] shape, double... values) {
    try (tensor) {
      assertArrayEquals(shape, tensor.shape());
      assertArrayEquals(values, tensor.toDoubleArray());
    }
  }

  static void assertContains(String text, String part) {
    assertTrue(text.contains(part), () -> "no '" + part + "' in: " + text);
  }

  static <T extends Throwable> T assertRefused(Class<T> type, String cause, Executable call) {
    T thrown = assertThrows(type, call);
    assertContains(thrown.getMessage(), cause);
    return thrown;
  }
}
