package org.ndops.spark;

import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.amazonaws.ClientConfiguration;
import com.amazonaws.SdkClientException;
import com.amazonaws.auth.AWSStaticCredentialsProvider;
import com.amazonaws.auth.BasicAWSCredentials;
import com.amazonaws.client.builder.AwsClientBuilder.EndpointConfiguration;
import com.amazonaws.services.s3.AmazonS3;
import com.amazonaws.services.s3.AmazonS3ClientBuilder;
import java.io.File;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

/** A SeaweedFS of the test's own, with one bucket. It listens on loopback, and calls no one. */
final class S3Server {
  static final String HOST = "127.0.0.1";
  static final String BUCKET = "models";
  static final String REGION = "us-east-1";
  static final String KEY = "test-key";
  static final String SECRET = "test-secret";

  final int port;

  private final Process process;
  private final AmazonS3 client;

  /** Skips the calling tests if SeaweedFS is not installed, unless NDOPS_REQUIRE_S3 is 1. */
  S3Server(Path folder) throws Exception {
    List<String> command = new ArrayList<>(List.of(findWeed(), "server", "-s3", "-dir=" + folder));
    command.addAll(List.of("-ip=" + HOST, "-ip.bind=" + HOST, "-master.telemetry=false"));
    command.addAll(List.of("-s3.port.iceberg=0", "-s3.config=" + writeCredentials(folder)));
    command.addAll(List.of("-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"));
    command.addAll(List.of("-volume.max=32", "-volume.minFreeSpace=1MiB"));
    command.add("-master.peers=none"); // or the one master waits for an election
    List<Integer> ports = freePorts(8);
    port = ports.get(0);
    for (String part : List.of("s3", "master", "volume", "filer")) {
      command.add("-" + part + ".port=" + ports.remove(0));
      int grpc = ports.remove(0);
      command.add("-" + part + ".port.grpc=" + grpc);
      // SeaweedFS has no flag to put these elsewhere, and leaves them behind when it is killed.
      new File("/tmp/seaweedfs-" + part + "-grpc-" + grpc + ".sock").deleteOnExit();
    }
    client =
        AmazonS3ClientBuilder.standard()
            .withEndpointConfiguration(new EndpointConfiguration(endpointAt(port), REGION))
            .withCredentials(new AWSStaticCredentialsProvider(new BasicAWSCredentials(KEY, SECRET)))
            .withClientConfiguration(
                new ClientConfiguration().withMaxErrorRetry(0).withNonProxyHosts(HOST))
            .enablePathStyleAccess()
            .disableChunkedEncoding()
            .build();

    Path log = folder.resolve("log");
    ProcessBuilder builder = new ProcessBuilder(command).directory(folder.toFile());
    builder.environment().clear(); // it would take credentials and proxies from there
    builder.environment().put("HOME", folder.toString());
    process = builder.redirectErrorStream(true).redirectOutput(log.toFile()).start();
    long deadline = System.nanoTime() + TimeUnit.MINUTES.toNanos(2);
    while (!takesObjects()) {
      if (!process.isAlive() || System.nanoTime() > deadline) {
        stop();
        throw new AssertionError("SeaweedFS did not start:\n" + Files.readString(log));
      }
      Thread.sleep(200);
    }
  }

  static String endpointAt(int port) {
    return "http://" + HOST + ":" + port;
  }

  /** Stores a file, or the files under a folder, by their local paths. Returns the s3a path. */
  String upload(Path path) throws IOException {
    try (Stream<Path> files = Files.walk(path)) {
      files
          .filter(Files::isRegularFile)
          .forEach(file -> client.putObject(BUCKET, file.toString().substring(1), file.toFile()));
    }
    return "s3a://" + BUCKET + path;
  }

  void stop() throws InterruptedException {
    client.shutdown();
    process.destroyForcibly().waitFor();
  }

  private boolean takesObjects() {
    try {
      if (!client.doesBucketExistV2(BUCKET)) {
        client.createBucket(BUCKET);
      }
      // A new server takes one object at once, and then stalls or fails uploads for about 15 s.
      client.putObject(BUCKET, "first", "yes");
      client.putObject(BUCKET, "second", "yes");
      return true;
    } catch (SdkClientException notYet) {
      return false;
    }
  }

  private static String findWeed() {
    Optional<Path> weed =
        Stream.of(System.getenv("PATH").split(File.pathSeparator))
            .map(folder -> Path.of(folder, "weed").toAbsolutePath())
            .filter(Files::isExecutable)
            .findFirst();
    if (weed.isEmpty()) {
      String absent = "SeaweedFS's `weed` is not on PATH";
      assertFalse("1".equals(System.getenv("NDOPS_REQUIRE_S3")), absent);
      System.err.println("The S3 tests are skipped: " + absent);
      assumeTrue(false, absent);
    }
    return weed.get().toString();
  }

  private static Path writeCredentials(Path folder) throws IOException {
    String identities =
        "{'identities': [{'name': 'test', 'actions': ['Admin', 'Read', 'Write', 'List'],"
            + " 'credentials': [{'accessKey': '%s', 'secretKey': '%s'}]}]}";
    return Files.writeString(
        folder.resolve("s3.json"), String.format(identities.replace('\'', '"'), KEY, SECRET));
  }

  /** All are held until the last is chosen, so that they differ. */
  private static List<Integer> freePorts(int count) throws IOException {
    try (ServerSocket socket = new ServerSocket(0, 1, InetAddress.getByName(HOST))) {
      List<Integer> ports = count == 1 ? new ArrayList<>() : freePorts(count - 1);
      ports.add(socket.getLocalPort());
      return ports;
    }
  }
}
