package org.ndops;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.ndops.Fixtures.INSTALLED;
import static org.ndops.Fixtures.assertContains;

import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class LoadingTest {
  @TempDir Path folder;

  private static List<Path> filesIn(Path folder) throws IOException {
    try (Stream<Path> files = Files.list(folder)) {
      return files.collect(Collectors.toList());
    }
  }

  private static List<String> mapped(String pattern) throws IOException {
    return Files.readAllLines(Path.of("/proc/self/maps")).stream()
        .filter(line -> line.matches(".*/(" + pattern + ")\\.so.*"))
        .map(line -> line.substring(line.indexOf('/')))
        .distinct()
        .collect(Collectors.toList());
  }

  static final class Unpacking {
    public static void main(String[] args) throws IOException {
      assertEquals(1.0, Ops.zeroFraction(new int[1 << 21]));
      List<String> libraries = mapped("libndops|libndops_jni|libhwy|libtbb");
      Path unpacked = Path.of(libraries.get(0)).getParent();
      assertEquals(Path.of(System.getProperty("java.io.tmpdir")), unpacked.getParent());
      assertEquals(
          "rwx------", PosixFilePermissions.toString(Files.getPosixFilePermissions(unpacked)));
      assertContains(libraries.toString(), "/libtbb.so");
      libraries.forEach(library -> assertTrue(library.startsWith(unpacked + "/"), library));
      assertEquals(List.of(), filesIn(unpacked));
    }
  }

  @Test
  void jvmsThatStartTogetherUseOnlyTheJarsLibrariesAndLeaveNothing() throws Exception {
    Path tmp = Files.createDirectory(folder.toRealPath().resolve("two words"));
    List<ChildJvm> jvms = new ArrayList<>();
    for (int n = 0; n < 3; n++) {
      jvms.add(new ChildJvm(Unpacking.class, Map.of(), "-Djava.io.tmpdir=" + tmp));
    }
    for (ChildJvm jvm : jvms) {
      jvm.output();
    }
    assertEquals(List.of(), filesIn(tmp));
  }

  /** The JVM may have loaded the machine's zlib already, so the test above cannot see the jar's. */
  @Test
  void theJarCarriesEveryLibraryButThoseOfCAndCpp() throws Exception {
    Path library = Path.of(Ops.class.getResource("native/libndops_jni.so").toURI());
    Path listing = library.resolveSibling("contents.properties");
    for (String name : Files.readString(listing).split("libraries=")[1].strip().split(" ")) {
      Files.copy(library.resolveSibling(name), folder.resolve(name));
    }
    Process ldd = new ProcessBuilder("ldd", folder + "/libndops_jni.so").start();
    String needed = new String(ldd.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
    assertContains(needed, "libndops.so");
    String ofTheMachine = "\\s*(lib(c|m|dl|rt|pthread|gcc_s|stdc\\+\\+)\\.so|\\S*ld-linux).*";
    needed
        .lines()
        .filter(line -> line.contains("=>") && !line.matches(ofTheMachine))
        .forEach(line -> assertContains(line, "=> " + folder));
  }

  static final class ManyLoaders {
    public static void main(String[] args) throws Exception {
      URL[] jar = {Ops.class.getProtectionDomain().getCodeSource().getLocation()};
      CyclicBarrier together = new CyclicBarrier(4);
      Callable<Object> count =
          () -> {
            try (URLClassLoader loader = new URLClassLoader(jar, null)) {
              Class<?> ops = loader.loadClass(Ops.class.getName());
              together.await();
              return ops.getMethod("zeroFraction", int[].class).invoke(null, new int[] {0, 1});
            }
          };
      ExecutorService threads = Executors.newCachedThreadPool();
      try {
        for (Future<Object> share : threads.invokeAll(Collections.nCopies(4, count))) {
          assertEquals(0.5, share.get());
        }
      } finally {
        threads.shutdown();
      }
      System.gc(); // unloads the loaders, and their copies of the JNI library
      assertEquals(1.0, Ops.zeroFraction(new int[1 << 21]));
      assertEquals(1, mapped("libndops").size());
    }
  }

  @Test
  void classLoadersThatStartTogetherShareOneLibrary() throws Exception {
    ChildJvm.run(ManyLoaders.class);
    ChildJvm.run(ManyLoaders.class, INSTALLED);
  }

  static final class FirstCallAtExit {
    public static void main(String[] args) {
      Runnable count = () -> System.out.println("result: " + Ops.zeroFraction(new int[1 << 21]));
      Runtime.getRuntime().addShutdownHook(new Thread(count));
    }
  }

  @Test
  void theFirstCallMayComeFromAShutdownHook() throws Exception {
    assertContains(ChildJvm.run(FirstCallAtExit.class, "-Dndops.tmpdir=" + folder), "result: 1.0");
  }

  @Test
  void anInstalledLibraryNeedsNoTemporaryFolder() throws Exception {
    String nowhere = "-Dndops.tmpdir=" + folder.resolve("missing");
    assertContains(ChildJvm.run(FirstCallAtExit.class, INSTALLED, nowhere), "result: 1.0");
  }

  static final class Failing {
    public static void main(String[] args) {
      Error first = assertThrows(UnsatisfiedLinkError.class, () -> Ops.zeroFraction(new int[1]));
      Error second = assertThrows(UnsatisfiedLinkError.class, () -> Tensor.of(new int[1]));
      assertEquals(first.getMessage(), second.getMessage());
      System.out.println(second.getMessage());
    }
  }

  @Test
  void anotherPlatformIsNamedWithTheWayOut() throws Exception {
    String message = ChildJvm.run(Failing.class, "-Dos.arch=riscv64");
    assertContains(message, "not for Linux riscv64");
    assertContains(message, "-Dndops.library.path=");
  }

  @Test
  void aTemporaryFolderThatCannotBeUsedIsNamedWithTheWayOut() throws Exception {
    Path missing = folder.resolve("missing");
    String message = ChildJvm.run(Failing.class, "-Djava.io.tmpdir=" + missing);
    assertContains(message, missing.toString());
    assertContains(message, "-Dndops.tmpdir=");
  }

  @Test
  void aLibraryOfAnotherVersionIsRefused() throws Exception {
    Path overlay = Files.createDirectories(folder.resolve("org/ndops/native"));
    Files.writeString(overlay.resolve("contents.properties"), "version=9.9.9");
    String message = ChildJvm.run(Failing.class, INSTALLED, "-Xbootclasspath/a:" + folder);
    assertContains(message, "but the jar is ndops 9.9.9");
  }

  @Test
  void aLibraryPathWithoutTheLibraryIsNamed() throws Exception {
    String message = ChildJvm.run(Failing.class, "-Dndops.library.path=" + folder);
    assertContains(message, folder + ", but that is not a folder with libndops_jni.so");
  }
}
