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

  /** While this is set, the next download from past offset 0 clears it, and is cut at 2 MiB. */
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
    breaksOne.set(false);
    watcher = offset -> {};
  }

  @Override
  public String toString() {
    return requests + " requests, GETs at " + downloads;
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
    client.setTcpNoDelay(true);
    AtomicLong untilBreak = new AtomicLong();
    start(() -> passRequests(client, server, untilBreak));
    start(() -> passAnswers(server, client, untilBreak));
  }

  private Void passRequests(Socket client, Socket server, AtomicLong untilBreak)
      throws IOException {
    try (client;
        server) {
      var lines = new BufferedReader(new InputStreamReader(client.getInputStream(), ISO_8859_1));
      StringBuilder request = new StringBuilder();
      for (String line; (line = lines.readLine()) != null; ) {
        request.append(line).append("\r\n");
        if (line.isEmpty()) {
          boolean breaks = note(request) > 0 && breaksOne.getAndSet(false);
          untilBreak.set(breaks ? 2 << 20 : Long.MAX_VALUE);
          server.getOutputStream().write(request.toString().getBytes(ISO_8859_1));
          request.setLength(0);
        }
      }
      return null;
    }
  }

  /** Returns the offset that a request downloads from, or -1 if it is of another kind. */
  private long note(CharSequence request) throws IOException {
    requests.incrementAndGet();
    Matcher range = RANGE.matcher(request);
    if (!range.find()) {
      return -1;
    }
    long offset = Long.parseLong(range.group(1));
    downloads.add(offset);
    watcher.beforeDownload(offset);
    return offset;
  }

  private Void passAnswers(Socket server, Socket client, AtomicLong untilBreak) throws IOException {
    try (client;
        server) {
      byte[] buffer = new byte[BUFFER_BYTES];
      for (int some; (some = server.getInputStream().read(buffer)) > 0; ) {
        if (untilBreak.addAndGet(-some) < 0) {
          break;
        }
        client.getOutputStream().write(buffer, 0, some);
      }
      return null;
    }
  }
}
