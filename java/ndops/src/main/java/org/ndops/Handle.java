package org.ndops;

import java.lang.ref.Cleaner;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.LongConsumer;

/** Owns one native object, and frees it once it is closed and no call is using it. */
final class Handle {
  enum Kind {
    TENSOR("the tensor is closed", Native::free),
    CHECKPOINT("the checkpoint is closed", Native::freeCheckpoint);

    private final String whenClosed;
    private final LongConsumer free;

    Kind(String whenClosed, LongConsumer free) {
      this.whenClosed = whenClosed;
      this.free = free;
    }
  }

  private static final Cleaner CLEANER = Cleaner.create();
  private static final int CLOSED = Integer.MIN_VALUE;

  /** The number of calls in progress, plus the CLOSED bit. No call begins once that is set. */
  private final AtomicInteger state = new AtomicInteger();

  private final Kind kind;
  private final long address;
  private final Cleaner.Cleanable cleanable;
  private Runnable lender;

  /**
   * The handle closes itself once {@code owner} is unreachable, so the owner must keep itself
   * reachable until {@link #acquire} has returned.
   *
   * <p>For an array over borrowed memory, {@code lender} keeps the memory's owner reachable, and
   * throws IllegalStateException if the owner has let it go. Otherwise it is null.
   */
  Handle(Object owner, Kind kind, long address, Runnable lender) {
    this.kind = kind;
    this.address = address;
    this.lender = lender;
    cleanable = CLEANER.register(owner, this::shut);
  }

  /** Returns the object's address, which is valid until the matching {@link #release}. */
  long acquire() {
    int seen;
    do {
      seen = state.get();
      requireOpen(seen);
    } while (!state.weakCompareAndSetVolatile(seen, seen + 1));
    if (lender != null) {
      try {
        lender.run();
      } catch (RuntimeException | Error gone) {
        release();
        throw gone;
      }
    }
    return address;
  }

  void release() {
    if (state.decrementAndGet() == CLOSED) {
      free();
    }
  }

  void close() {
    shut(); // clean() alone could return while another thread's close was still under way
    cleanable.clean();
  }

  private void shut() {
    if (state.getAndUpdate(seen -> seen | CLOSED) == 0) {
      free();
    }
  }

  void requireOpen() {
    requireOpen(state.get());
  }

  private void requireOpen(int seen) {
    if (seen < 0) {
      throw new IllegalStateException(kind.whenClosed);
    }
  }

  private void free() {
    kind.free.accept(address);
    lender = null;
  }
}
