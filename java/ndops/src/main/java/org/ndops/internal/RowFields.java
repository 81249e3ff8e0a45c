package org.ndops.internal;

import java.util.List;

/** The fields of nd4j::ReportRow. A figure that does not apply is null. */
public final class RowFields {
  public final String file;
  public final String name;
  public final String dtype;
  public final String role;
  public final long[] shape;
  public final long elements;
  public final long zeros;
  public final Long zeroRows;
  public final Long zeroColumns;
  public final Long nmViolations;
  public final Long nmAxis;
  public final List<String> notes;

  public RowFields(Reply reply) {
    file = reply.text();
    name = reply.text();
    dtype = reply.text();
    role = reply.text();
    shape = reply.numbers();
    elements = reply.number();
    zeros = reply.number();
    zeroRows = unlessNegative(reply.number());
    zeroColumns = unlessNegative(reply.number());
    nmViolations = unlessNegative(reply.number());
    nmAxis = unlessNegative(reply.number());
    notes = reply.list(Reply::text);
  }

  private static Long unlessNegative(long number) {
    return number < 0 ? null : number;
  }
}
