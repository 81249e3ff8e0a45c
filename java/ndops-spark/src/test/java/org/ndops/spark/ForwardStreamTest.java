package org.ndops.spark;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Random;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ForwardStreamTest {
  @AfterEach
  void stopWatching() {
    WatchedFileSystem.watcher = (offset, bytes) -> {};
  }

  @Test
  void anyReadWithinReachGivesTheFilesBytesAndNoneIsFetchedTwice(@TempDir Path folder)
      throws IOException {
    Random random = new Random(1);
    byte[] content = new byte[24 << 20];
    random.nextBytes(content);
    String path = "watched:" + Files.write(folder.resolve("bytes"), content);
    AtomicLong last = new AtomicLong(-1);
    WatchedFileSystem.watcher = (offset, bytes) -> assertTrue(offset > last.getAndSet(offset));

    int end = 2_000_001;
    int wentBack = 0;
    RemoteAccess access = new RemoteAccess(Reports.SPARK.sparkContext().hadoopConfiguration());
    try (OpenFile stream = access.open(path, end)) {
      while (end < content.length - (4 << 20)) {
        int offset = end - 1_200_000 + random.nextInt(1_400_000);
        int bytes = 1 + random.nextInt(1 << random.nextInt(22)); // up to twice the window
        if (stream.gapTo(offset) != OpenFile.OUT_OF_REACH) {
          ByteBuffer got = ByteBuffer.allocate(bytes);
          stream.read(offset, got);
          assertEquals(ByteBuffer.wrap(content, offset, bytes), got.flip());
          wentBack += offset < end ? 1 : 0;
          end = Math.max(end, offset + bytes);
        }
      }
    }
    assertTrue(wentBack > 100, wentBack + " reads went back");
  }
}
