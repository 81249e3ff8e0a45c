package org.ndops.spark;

import java.io.IOException;
import java.net.URI;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FSInputStream;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;

/** Local files under the scheme "watched", which ndops takes for a remote one. */
public final class WatchedFileSystem extends RawLocalFileSystem {
  interface Watcher {
    void beforeRead(long offset, int bytes) throws IOException;
  }

  /** A Hadoop setting. Where it is set, no file opens, and its value is the message. */
  static final String REFUSAL = "fs.watched.refusal";

  static volatile Watcher watcher = (offset, bytes) -> {};

  @Override
  public URI getUri() {
    return URI.create("watched:///");
  }

  @Override
  public FSDataInputStream open(Path path, int bufferSize) throws IOException {
    if (getConf().get(REFUSAL) != null) {
      throw new IOException(getConf().get(REFUSAL));
    }
    FSDataInputStream file = super.open(path, bufferSize);
    return new FSDataInputStream(
        new FSInputStream() {
          @Override
          public int read(byte[] into, int at, int bytes) throws IOException {
            int some = Math.min(bytes, 1000); // a network gives what it has
            watcher.beforeRead(getPos(), some);
            return file.read(into, at, some);
          }

          @Override
          public int read() throws IOException {
            return file.read();
          }

          @Override
          public void seek(long offset) throws IOException {
            file.seek(offset);
          }

          @Override
          public long getPos() throws IOException {
            return file.getPos();
          }

          @Override
          public boolean seekToNewSource(long offset) {
            return false;
          }

          @Override
          public void close() throws IOException {
            file.close();
          }
        });
  }
}
