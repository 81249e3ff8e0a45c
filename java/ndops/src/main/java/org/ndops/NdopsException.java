package org.ndops;

/** A refusal by the native library. The message names the op, what came and what is expected. */
public final class NdopsException extends RuntimeException {
  /** The inputs' number, type or device. */
  public static final int BAD_INPUT = 1;

  /** The inputs' shapes. */
  public static final int BAD_SHAPE = 2;

  /** The inputs' ranks. */
  public static final int BAD_RANK = 3;

  /** A malformed tensor, or a plug-in that cannot be loaded. */
  public static final int BAD_PARAMS = 4;

  /** An output given to {@link Call#execute}. */
  public static final int BAD_OUTPUT = 5;

  /** A failed {@code REQUIRE_TRUE} in an op. */
  public static final int VALIDATION = 20;

  /** The integer, real or boolean arguments, or a report's flags. */
  public static final int BAD_ARGUMENTS = 34;

  /** A device error, or an exception from an op. */
  public static final int KERNEL_FAILURE = 50;

  /** No op has that name. */
  public static final int UNKNOWN_OP = 100;

  /** There is not enough native or device memory. */
  public static final int OUT_OF_MEMORY = 101;

  /** A module, a driver or a device is missing. */
  public static final int BACKEND_UNAVAILABLE = 102;

  /** A path cannot be read as tensors, or holds no tensor of the name that was asked for. */
  public static final int BAD_FILE = 103;

  /** The thread that was making a {@link Report} was interrupted. */
  public static final int CANCELLED = 104;

  private static final long serialVersionUID = 1;

  /** One of the constants above. */
  private final int status;

  NdopsException(int status, String message) {
    super(message);
    this.status = status;
  }

  /** Returns one of this class's constants, which have the numbers of the C interface. */
  public int status() {
    return status;
  }
}
