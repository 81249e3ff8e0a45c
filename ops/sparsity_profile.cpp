#include <op_boilerplate.h>
#if NOT_EXCLUDED(OP_sparsity_profile)

#include <algorithm>

#include "core/refuse.h"
#include "loops/profiling.h"
#include "ops/families/arguments.h"

namespace nd4j::ops {

static ProfileRequest requestOf(const Context& block) {
  const NDArray& x = *INPUT_VARIABLE(0);
  Nd4jLong i[] = {2, 4, 1, 0, 0, 0, 0};
  for (size_t k = 0; k < block.numI(); ++k) i[k] = INT_ARG(k);
  const Nd4jLong n = i[0];
  const Nd4jLong m = i[1];
  checkPattern(n, m);
  if (const Nd4jLong least = std::min({i[3], i[4], i[5], i[6]}); least < 0) {
    refuse(NDOPS_BAD_ARGUMENTS, "a cell size or first slice is ", least, "; it must be 0 or more");
  }
  const Nd4jLong axis = i[2] < 0 ? i[2] + x.rankOf() : i[2];
  const bool isMatrix = x.rankOf() >= 2 && !x.isEmpty();
  const bool hasGroups = isMatrix && axis >= 0 && axis < x.rankOf() && x.lengths()[axis] % m == 0;
  return {zeroTestOf(block, x),
          static_cast<int>(n),
          static_cast<int>(m),
          hasGroups ? static_cast<int>(axis) : -1,
          {{i[3], i[5]}, {i[4], i[6]}}};
}

CUSTOM_OP_IMPL(sparsity_profile, 1, 5, false, 0, 0) {
  const auto counts = [&](int n) { return static_cast<int64_t*>(OUTPUT_VARIABLE(n)->buffer()); };
  const auto flags = [&](int n) { return static_cast<uint8_t*>(OUTPUT_VARIABLE(n)->buffer()); };
  const NDArray& x = *INPUT_VARIABLE(0);
  kernelsOf<Profiling>(x.device())
      .profile(x, requestOf(block), {counts(0), {flags(1), flags(2)}, counts(3), counts(4)});
  return Status::OK();
}

DECLARE_SHAPE_FN(sparsity_profile) {
  const ProfileRequest request = requestOf(block);
  const NDArray& x = *INPUT_VARIABLE(0);
  const Nd4jLong rows = x.rankOf() < 2 ? 0 : x.sizeAt(0);
  const Nd4jLong columns = x.rankOf() < 2 ? 0 : x.sizeAt(1);
  return SHAPELIST(Shape{INT64, {}}, Shape{BOOL, {rows}}, Shape{BOOL, {columns}}, Shape{INT64, {}},
                   Shape{INT64, {request.cells[0].count(rows), request.cells[1].count(columns)}});
}

DECLARE_TYPES(sparsity_profile) { getOpDescriptor()->setAllowedInputTypes(ANY); }

DECLARE_DESCRIPTION(sparsity_profile) {
  getOpDescriptor()
      ->setDescription(
          "Five outputs from one read of x: the zeros; for each row (slice of axis 0) "
          "and for each column (slice of axis 1), whether it has a nonzero; the violations of n:m "
          "(default 2:4) along axis (default 1), or -1 where x is empty, is below rank 2 or has no "
          "such axis that m divides; and a grid of the nonzeros in each cell of cell_rows by "
          "cell_columns (default 0, the whole axis). Below rank 2 the flags and the grid are "
          "empty. x may be a box of a larger tensor that starts at first_row and first_column and "
          "holds whole groups: the grid is then the cells that it touches, counts add, and flags "
          "combine by OR.")
      ->addForm({.inputs = {"x"},
                 .i = {"n", "m", "axis", "cell_rows", "cell_columns", "first_row", "first_column"},
                 .t = {"threshold"}})
      ->setFillsOutputs();
}

}  // namespace nd4j::ops

#endif
