package org.ndops;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.ndops.Fixtures.assertHolds;
import static org.ndops.Fixtures.assertRefused;
import static org.ndops.Fixtures.assertStatus;
import static org.ndops.Fixtures.shape;
import static org.ndops.Fixtures.writeSafetensors;
import static org.ndops.NdopsException.BAD_FILE;

import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class CheckpointTest {
  @TempDir Path folder;
  private Path file;

  @BeforeEach
  void writeAModel() throws IOException {
    String header =
        "{'10.w_orig': {'dtype': 'I8', 'shape': [2, 2], 'data_offsets': [0, 4]},"
            + " '10.w_mask': {'dtype': 'BOOL', 'shape': [2, 2], 'data_offsets': [4, 8]},"
            + " '2.größe 😀': {'dtype': 'U8', 'shape': [], 'data_offsets': [8, 9]}}";
    byte[] data = {1, 2, 3, 4, 1, 0, 0, 1, 7};
    file = writeSafetensors(folder.resolve("model.safetensors"), header, data);
  }

  @Test
  void aFolderListsItsTensorsInNaturalOrderWithTypesAndShapes() {
    try (Checkpoint model = Checkpoint.open(folder)) {
      assertEquals(List.of("2.größe 😀", "10.w"), model.names());
      assertEquals(DataType.INT8, model.dataType("10.w"));
      assertArrayEquals(shape(2, 2), model.shape("10.w"));
      assertArrayEquals(shape(), model.shape("2.größe 😀"));
      assertHolds(model.load("2.größe 😀"), shape(), 7);
    }
  }

  @Test
  void aLoadedTensorIsMaskedAndOutlivesItsCheckpoint() {
    Checkpoint model = Checkpoint.open(file);
    Tensor weight = model.load("10.w");
    model.close();
    model.close();
    assertHolds(weight, shape(2, 2), 1, 0, 0, 4);
    assertRefused(IllegalStateException.class, "the checkpoint is closed", model::names);
  }

  @Test
  void aMissingFileAWrongNameAndAChangedFileAreRefused() throws IOException {
    assertStatus(BAD_FILE, "No such file", () -> Checkpoint.open(folder.resolve("absent")));
    try (Checkpoint model = Checkpoint.open(file)) {
      assertStatus(BAD_FILE, "no tensor is named 'fc'", () -> model.shape("fc"));
      Files.write(file, new byte[0]);
      assertArrayEquals(shape(2, 2), model.shape("10.w"));
      assertStatus(BAD_FILE, "changed", () -> model.load("10.w"));
    }
  }

  @Test
  void aPathOnAnotherFileSystemIsNotTakenForALocalOne() {
    Path inTheJdk = Path.of(URI.create("jrt:/java.base"));
    assertRefused(
        IllegalArgumentException.class, "default file system", () -> Checkpoint.open(inTheJdk));
  }

  @Test
  void closingDuringALoadLetsItFinish() throws Exception {
    for (int round = 0; round < 100; round++) {
      Checkpoint model = Checkpoint.open(file);
      CountDownLatch loading = new CountDownLatch(1);
      Runnable loadUntilClosed =
          () ->
              assertThrows(
                  IllegalStateException.class,
                  () -> {
                    while (true) {
                      loading.countDown();
                      assertHolds(model.load("10.w"), shape(2, 2), 1, 0, 0, 4);
                    }
                  });
      CompletableFuture<Void> loader = CompletableFuture.runAsync(loadUntilClosed);
      loading.await();
      model.close();
      loader.get(1, TimeUnit.MINUTES);
    }
  }
}
