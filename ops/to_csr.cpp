#include <op_boilerplate.h>
#if NOT_EXCLUDED(OP_to_csr)

#include "core/refuse.h"
#include "loops/sparse_rows.h"
#include "ops/families/hits.h"

namespace nd4j::ops {

CUSTOM_OP_IMPL(to_csr, 1, 3, false, 0, 0) {
  const NDArray& x = *INPUT_VARIABLE(0);
  kernelsOf<SparseRows>(x.device())
      .compressRows(x, maskOf(block),
                    {*OUTPUT_VARIABLE(0), *OUTPUT_VARIABLE(1), *OUTPUT_VARIABLE(2)});
  return Status::OK();
}

DECLARE_SHAPE_FN(to_csr) {
  const NDArray& x = *INPUT_VARIABLE(0);
  if (x.rankOf() != 2) refuse(NDOPS_BAD_RANK, "x has shape ", x.lengths(), "; it must have rank 2");
  const Nd4jLong hits = countHits(block, x);
  return SHAPELIST(Shape{x.dataType(), {hits}}, Shape{INT64, {hits}},
                   Shape{INT64, {x.sizeAt(0) + 1}});
}

DECLARE_TYPES(to_csr) { getOpDescriptor()->setAllowedInputTypes(ANY); }

DECLARE_DESCRIPTION(to_csr) {
  getOpDescriptor()
      ->setDescription(
          "The matrix x as compressed sparse rows, in three outputs: its nonzero values in "
          "row-major order, bit for bit; their int64 columns; and rows + 1 int64 offsets, between "
          "which each row's values lie.")
      ->addForm({.inputs = {"x"}, .t = {"threshold"}})
      ->setFillsOutputs();
}

}  // namespace nd4j::ops

#endif
