#include "cli/prune/lines.h"

#include "cli/prune/pieces.h"
#include "report/groups.h"

namespace nd4j::cli {
namespace {

Lines rowsOf(const checkpoint::Tensor& tensor, const report::Settings& settings) {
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

}  // namespace

Lines Lines::of(const checkpoint::Tensor& tensor, const PruneOptions& options) {
  if (options.scope == Scope::kRow) {
    Lines rows = rowsOf(tensor, options.settings);
    rows.pruned = options.countOf(rows.length);
    return rows;
  }
  const checkpoint::Tensor dense = denseFormOf(tensor);
  const report::Groups groups(dense, options.settings);
  return {groups.axis(), groups.m(), groups.unitsFor(groups.axis()), groups.m() - groups.n()};
}

void Lines::prune(const NDArray& piece) const {
  static const auto& op = ops::OpRegistrator::getInstance()->requireOperation("prune_smallest");
  int64_t inner = 1;
  for (int after = axis + 1; axis != report::kFlat && after < piece.rankOf(); ++after)
    inner *= piece.sizeAt(after);
  NDArray lines(piece.buffer(), piece.dataType(),
                {piece.lengthOf() / length / inner, length, inner}, {}, piece.device());
  const Status status = op.execute({&lines}, {&lines}, {}, {pruned, 1});
  if (!status.ok()) throw Error(status, status.message());
}

}  // namespace nd4j::cli
