package org.ndops.spark;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.BufferedInputStream;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.zip.CRC32;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;

/** Writes npz files of seeded, sparse float32 matrices. */
final class NpzWriter {
  private final Map<String, byte[]> members = new TreeMap<>();

  NpzWriter add(String name, int rows, int columns, boolean isFortran) {
    String header =
        String.format(
            "{'descr': '<f4', 'fortran_order': %s, 'shape': (%s, %s), }\n",
            isFortran ? "True" : "False", rows, columns);
    ByteBuffer npy = ByteBuffer.allocate(10 + header.length() + 4 * rows * columns);
    npy.order(ByteOrder.LITTLE_ENDIAN).put((byte) 0x93).put("NUMPY\1\0".getBytes(US_ASCII));
    npy.putShort((short) header.length()).put(header.getBytes(US_ASCII));
    for (Random random = new Random(name.hashCode()); npy.hasRemaining(); ) {
      npy.putFloat(random.nextBoolean() ? 0 : random.nextFloat());
    }
    members.put(name + ".npy", npy.array());
    return this;
  }

  /** The method is ZipEntry.STORED or ZipEntry.DEFLATED. */
  Path write(Path file, int method) throws IOException {
    try (ZipOutputStream zip = new ZipOutputStream(Files.newOutputStream(file))) {
      for (Map.Entry<String, byte[]> member : members.entrySet()) {
        CRC32 checksum = new CRC32();
        checksum.update(member.getValue());
        ZipEntry entry = new ZipEntry(member.getKey());
        entry.setMethod(method);
        entry.setSize(member.getValue().length);
        entry.setCrc(checksum.getValue());
        zip.putNextEntry(entry);
        // In pieces, since under -Xcheck:jni each step of deflating copies all that it was given.
        new BufferedInputStream(new ByteArrayInputStream(member.getValue())).transferTo(zip);
      }
    }
    return file;
  }
}
