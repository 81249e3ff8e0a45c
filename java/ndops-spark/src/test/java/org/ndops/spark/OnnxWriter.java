package org.ndops.spark;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Random;

/** Writes ONNX models that hold only float32 matrices. Each char of its strings is one byte. */
final class OnnxWriter {
  // The numbers of fields in onnx.proto: of a model, a graph, a tensor and an entry.
  private static final int IR_VERSION = 1;
  private static final int GRAPH = 7;
  private static final int INITIALIZER = 5;
  private static final int DIMS = 1;
  private static final int DATA_TYPE = 2;
  private static final int NAME = 8;
  private static final int RAW_DATA = 9;
  private static final int EXTERNAL_DATA = 13;
  private static final int DATA_LOCATION = 14;
  private static final int KEY = 1;
  private static final int VALUE = 2;

  private static final int FLOAT = 1;
  private static final int EXTERNAL = 1;

  private final StringBuilder graph = new StringBuilder();

  /** A seeded half of the elements are zero. */
  OnnxWriter add(String name, int rows, int columns) {
    StringBuilder data = new StringBuilder();
    Random random = new Random(name.hashCode());
    for (int n = 0; n < rows * columns; n++) {
      data.append("\0\0\0").append(random.nextBoolean() ? '\0' : '@');
    }
    return addMatrix(name, rows, columns, field(RAW_DATA, data.toString()));
  }

  /** The elements are the first bytes of a file beside the model, which the caller writes. */
  OnnxWriter addExternal(String name, int rows, int columns, String file) {
    String location = field(EXTERNAL_DATA, field(KEY, "location") + field(VALUE, file));
    return addMatrix(name, rows, columns, location + field(DATA_LOCATION, EXTERNAL));
  }

  Path write(Path file) throws IOException {
    String model = field(IR_VERSION, 10) + field(GRAPH, graph.toString());
    return Files.writeString(file, model, ISO_8859_1);
  }

  private OnnxWriter addMatrix(String name, int rows, int columns, String data) {
    String type = field(DIMS, rows) + field(DIMS, columns) + field(DATA_TYPE, FLOAT);
    graph.append(field(INITIALIZER, type + field(NAME, name) + data));
    return this;
  }

  private static String field(int number, int value) {
    return varint(number << 3) + varint(value);
  }

  private static String field(int number, String bytes) {
    return varint(number << 3 | 2) + varint(bytes.length()) + bytes;
  }

  private static String varint(int value) {
    return value < 128
        ? Character.toString(value)
        : (char) (value % 128 + 128) + varint(value / 128);
  }
}
