#include "cli/prune/lines.h"

#include "cli/prune/pieces.h"
#include "report/groups.h"

namespace nd4j::cli {

Lines Lines::rowsOf(const checkpoint::Tensor& tensor, const report::Settings& settings) {
  if (tensor.rank() < 2) return {report::kFlat, tensor.elements(), tensor.shape};
  int axis = settings.nmAxis.value_or(tensor.inputAxis);
  if (axis != report::kFlat && (axis < -tensor.rank() || axis >= tensor.rank())) {
    refuse(*tensor.source, "'", tensor.name, "' has no axis ", axis);
  }
  if (axis < 0) axis += tensor.rank();
  const bool isFlat = axis == 1 || axis == report::kFlat;
  Lines rows{isFlat ? report::kFlat : axis, 1, {}};
  for (int k = 0; k < tensor.rank(); ++k) {
    rows.units.push_back((isFlat ? k > 0 : k == axis) ? tensor.shape[k] : 1);
    rows.length *= rows.units.back();
  }
  return rows;
}

Lines Lines::groupsOf(const checkpoint::Tensor& tensor, const report::Settings& settings) {
  const checkpoint::Tensor dense = denseFormOf(tensor);
  const report::Groups groups(dense, settings);
  return {groups.axis(), groups.m(), groups.unitsFor(groups.axis())};
}

void Lines::prune(const NDArray& piece, int64_t k) const {
  static const auto& op = ops::OpRegistrator::getInstance()->requireOperation("prune_smallest");
  int64_t inner = 1;
  for (int after = axis + 1; axis != report::kFlat && after < piece.rankOf(); ++after)
    inner *= piece.sizeAt(after);
  NDArray lines(piece.buffer(), piece.dataType(),
                {piece.lengthOf() / length / inner, length, inner});
  const Status status = op.execute({&lines}, {&lines}, {}, {k, 1});
  if (!status.ok()) throw Error(status, status.message());
}

}  // namespace nd4j::cli
