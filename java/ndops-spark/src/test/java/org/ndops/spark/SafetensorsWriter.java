package org.ndops.spark;

import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;

/** Writes safetensors files of seeded, sparse tensors. */
final class SafetensorsWriter {
  private static final ObjectMapper JSON = new ObjectMapper();

  private final Map<String, Object> header = new LinkedHashMap<>();
  private final ByteArrayOutputStream data = new ByteArrayOutputStream();

  /**
   * Every seventh row and eleventh column is zero. So is most of every fifth column, whose nonzeros
   * only a few of the tasks will see.
   */
  SafetensorsWriter add(String name, String dtype, int bits, int... shape) {
    Random random = new Random(name.hashCode());
    int elements = IntStream.of(shape).reduce(1, Math::multiplyExact);
    int inner = IntStream.of(shape).skip(2).reduce(1, Math::multiplyExact);
    int columns = shape.length < 2 ? 1 : shape[1];
    byte[] bytes = new byte[elements * bits / 8];
    for (int n = 0; n < elements; n++) {
      int row = n / inner / columns;
      int column = n / inner % columns;
      double density = row % 7 == 6 || column % 11 == 10 ? 0 : column % 5 == 4 ? 0.01 : 0.6;
      for (int bit = 0; random.nextDouble() < density && bit < bits; bit++) {
        int at = n * bits + random.nextInt(bits);
        bytes[at / 8] |= (byte) (1 << at % 8);
      }
    }
    int[] offsets = {data.size(), data.size() + bytes.length};
    header.put(name, Map.of("dtype", dtype, "shape", shape, "data_offsets", offsets));
    data.writeBytes(bytes);
    return this;
  }

  Path write(Path file) throws IOException {
    byte[] json = JSON.writeValueAsBytes(header);
    ByteBuffer bytes = ByteBuffer.allocate(8 + json.length + data.size());
    bytes.order(ByteOrder.LITTLE_ENDIAN).putLong(json.length).put(json).put(data.toByteArray());
    Files.createDirectories(file.getParent());
    return Files.write(file, bytes.array());
  }

  /** Writes shard-0.safetensors and so on, and their index. */
  static Path writeShards(Path folder, SafetensorsWriter... shards) throws IOException {
    Map<String, String> weights = new LinkedHashMap<>();
    for (int n = 0; n < shards.length; n++) {
      String file = "shard-" + n + ".safetensors";
      shards[n].write(folder.resolve(file));
      shards[n].header.keySet().forEach(name -> weights.put(name, file));
    }
    writeIndex(folder.resolve("model.safetensors.index.json"), weights);
    return folder;
  }

  static void writeIndex(Path index, Map<String, String> shardByName) throws IOException {
    Files.write(index, JSON.writeValueAsBytes(Map.of("weight_map", shardByName)));
  }
}
