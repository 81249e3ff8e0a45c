package org.ndops.spark;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.ndops.spark.Reports.SPARK;
import static org.ndops.spark.Reports.assertEqualsCommand;
import static org.ndops.spark.Reports.assertErrorsEqualCommands;
import static org.ndops.spark.Reports.assertOnlyError;
import static org.ndops.spark.SafetensorsWriter.writeIndex;

import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Folders in which it is not plain what counts. Spark must choose as the command does. */
class FoldersTest {
  private static final String INDEX = "model.safetensors.index.json";

  private final SparsityReport report = new SparsityReport(SPARK).splitBytes(10_000);

  @TempDir Path folder;

  private Path write(String file, String... names) throws Exception {
    SafetensorsWriter writer = new SafetensorsWriter();
    List.of(names).forEach(name -> writer.add(name, "F32", 32, 50, 64));
    return writer.write(folder.resolve(file));
  }

  private void assertCounts(String... names) throws Exception {
    Dataset<Row> rows = report.load(folder.toString());
    assertEqualsCommand(rows, folder);
    Dataset<String> counted = rows.where("zeros >= 0").select("name").as(Encoders.STRING());
    assertEquals(List.of(names), List.of(counted.collectAsList().stream().sorted().toArray()));
  }

  @Test
  void aVariantThatLinksToItsOriginalLeavesTheRows() throws Exception {
    Files.createSymbolicLink(
        folder.resolve("unet.fp16.safetensors"), write("unet.safetensors", "a").getFileName());
    assertCounts("a");
  }

  @Test
  void aHardLinkIsTheSameFile() throws Exception {
    Files.createLink(folder.resolve("last.safetensors"), write("best.safetensors", "a"));
    assertCounts("a");
  }

  /** In a clone of a model's repository, Git LFS keeps a second copy of each file. */
  @Test
  void aWildcardMatchesNoHiddenNameAsInAShell() throws Exception {
    Path model = write("model/model.safetensors", "a");
    write("model/.git/lfs/objects/0a/1b/0a1b", "a");
    Files.createDirectories(folder.resolve("model/.cache"));
    Path hidden = write(".trash/model.safetensors", "a");
    assertEqualsCommand(report.load(folder + "/model/*"), model);
    assertEqualsCommand(report.load("watched:" + folder + "/*/*.safetensors"), model);
    assertEqualsCommand(report.load(folder + "/.t*/*"), hidden);
    assertThrows(UncheckedIOException.class, () -> report.load(folder + "/?trash"));
  }

  /** The byte 0xff is text neither in UTF-8 nor in ASCII, which is the POSIX locale's encoding. */
  @Test
  void aFolderWhoseNameJavaCannotDecodeIsAnErrorAndNotPassedOver() throws Exception {
    write("good.safetensors", "a");
    write("step/model.safetensors", "b");
    ProcessBuilder rename = new ProcessBuilder("sh", "-c", "mv step $(printf 'step\\377')");
    assertEquals(0, rename.directory(folder.toFile()).start().waitFor());
    Dataset<Row> rows = report.errorsAsRows(true).load(folder.toString());
    assertOnlyError(rows.where("name is null"), "Java cannot decode this name");
    assertEquals(1, rows.where("name = 'a'").count());
  }

  @Test
  void aStaleCopyInAnotherShardIsSkipped() throws Exception {
    write("1.safetensors", "a", "b");
    write("2.safetensors", "b");
    writeIndex(folder.resolve(INDEX), Map.of("a", "1.safetensors", "b", "2.safetensors"));
    assertCounts("a", "b");
  }

  @Test
  void aConsolidatedIndexAndAVariantsIndexAddNothing() throws Exception {
    Map<String, String> shardByIndex =
        Map.of(
            INDEX,
            "model-00001-of-00001.safetensors",
            "model.safetensors.index.fp16.json",
            "model.fp16-00001-of-00001.safetensors",
            "consolidated.safetensors.index.json",
            "consolidated-00001-of-00001.safetensors");
    for (Map.Entry<String, String> each : shardByIndex.entrySet()) {
      write(each.getValue(), "a");
      writeIndex(folder.resolve(each.getKey()), Map.of("a", each.getValue()));
    }
    assertCounts("a");
  }

  @Test
  void aTensorThatItsShardLacksIsTheCommandsError() throws Exception {
    write("1.safetensors", "a");
    writeIndex(folder.resolve(INDEX), Map.of("a", "1.safetensors", "b", "1.safetensors"));
    String error = assertErrorsEqualCommands(report, folder);
    assertTrue(error.contains("does not hold 'b'"), error);
  }

  @Test
  void aDanglingLinkIsTheCommandsError() throws Exception {
    write("good.safetensors", "a");
    Files.createSymbolicLink(folder.resolve("model.safetensors"), Path.of("blobs/gone"));
    Files.createSymbolicLink(folder.resolve("README"), Path.of("README"));
    String error = assertErrorsEqualCommands(report, folder);
    assertTrue(error.endsWith("model.safetensors: No such file or directory"), error);
  }
}
