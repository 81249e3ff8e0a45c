package org.ndops.spark;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.BufferedReader;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Stands between S3A and the test's server, on loopback. It takes only requests with no body. */
final class CountingProxy implements Closeable {
  interface Watcher {
    void beforeDownload(long offset) throws IOException;
  }

  private static final Pattern RANGE = Pattern.compile("(?im)^Range: bytes=(\\d+)-");
  private static final int BUFFER_BYTES = 64 << 10;

  /** The offset of each GET of an object's bytes. */
  final List<Long> downloads = new CopyOnWriteArrayList<>();

  /** Of every kind. */
  final AtomicLong requests = new AtomicLong();

  /** That were sent towards the client, with the headers. */
  final AtomicLong bytes = new AtomicLong();

  /** While this is set, the next answer to pass 2 MiB is cut off there, which clears it. */
  final AtomicBoolean breaksOne = new AtomicBoolean();

  volatile Watcher watcher = offset -> {};

  private final ServerSocket listener;
  private final ExecutorService threads = Executors.newCachedThreadPool();

  CountingProxy(int serverPort) throws IOException {
    listener = new ServerSocket(0, 50, InetAddress.getByName(S3Server.HOST));
    start(
        () -> {
          while (true) {
            relay(listener.accept(), new Socket(S3Server.HOST, serverPort));
          }
        });
  }

  int port() {
    return listener.getLocalPort();
  }

  void reset() {
    downloads.clear();
    requests.set(0);
    bytes.set(0);
    breaksOne.set(false);
    watcher = offset -> {};
  }

  @Override
  public String toString() {
    return requests + " requests, " + bytes + " bytes, GETs at " + downloads;
  }

  @Override
  public void close() throws IOException {
    listener.close();
    threads.shutdownNow();
  }

  /** The work ends with an exception when either side hangs up, and that is no failure. */
  private void start(Callable<Void> work) {
    threads.submit(work);
  }

  private void relay(Socket client, Socket server) throws IOException {
    // With loopback's usual buffers, megabytes would count as sent that the client never took.
    client.setSendBufferSize(BUFFER_BYTES);
    client.setTcpNoDelay(true);
    AtomicLong inAnswer = new AtomicLong();
    start(() -> passRequests(client, server, inAnswer));
    start(() -> passAnswers(server, client, inAnswer));
  }

  private Void passRequests(Socket client, Socket server, AtomicLong inAnswer) throws IOException {
    try (client;
        server) {
      var lines = new BufferedReader(new InputStreamReader(client.getInputStream(), ISO_8859_1));
      StringBuilder request = new StringBuilder();
      for (String line; (line = lines.readLine()) != null; ) {
        request.append(line).append("\r\n");
        if (line.isEmpty()) {
          note(request);
          inAnswer.set(0);
          server.getOutputStream().write(request.toString().getBytes(ISO_8859_1));
          request.setLength(0);
        }
      }
      return null;
    }
  }

  private void note(CharSequence request) throws IOException {
    requests.incrementAndGet();
    Matcher range = RANGE.matcher(request);
    if (range.find()) {
      long offset = Long.parseLong(range.group(1));
      downloads.add(offset);
      watcher.beforeDownload(offset);
    }
  }

  private Void passAnswers(Socket server, Socket client, AtomicLong inAnswer) throws IOException {
    try (client;
        server) {
      byte[] buffer = new byte[BUFFER_BYTES];
      for (int some; (some = server.getInputStream().read(buffer)) > 0; ) {
        if (inAnswer.addAndGet(some) > 2 << 20 && breaksOne.getAndSet(false)) {
          break;
        }
        bytes.addAndGet(some);
        client.getOutputStream().write(buffer, 0, some);
      }
      return null;
    }
  }
}
