#include "cli/prune/choice.h"

#include <filesystem>

#include "checkpoint/names.h"
#include "cli/prune/lines.h"
#include "cli/prune/pieces.h"
#include "loops/magnitude.h"
#include "report/findings.h"
#include "report/groups.h"

namespace nd4j::cli {

using namespace model;

namespace {

std::string wayOut(const std::string& name) {
  return text(". To prune the rest, add --exclude ", report::quotedGlobFor(name));
}

// Empty if nothing stands in the way.
std::string whyNotPruned(const Tensor& tensor) {
  if (!tensor.storedAs.empty() || tensor.hasUnknownScales) {
    return text("is quantised (", tensor.dtype(), "); prune the model before it is quantised");
  }
  if (tensor.encoding == Encoding::kBitmask) {
    return "is compressed with a bitmask; prune the model before it is compressed";
  }
  if (canRank(tensor.type)) return {};
  return text("has type ", tensor.type, ", which cannot be ranked by magnitude");
}

}  // namespace

void Choice::apply(Contents& contents) {
  checkSkipped(std::exchange(contents.skipped, {}));
  selection_.apply(contents);
  sortByName(contents.tensors);
  std::erase_if(contents.tensors, [&](const Tensor& tensor) {
    if (tensor.elements() == 0) return true;
    check(tensor);
    if (options_.scope == Scope::kGroups && !hasGroups(tensor)) return true;
    if (tensor.role == Role::kOther) otherRoles_.insert(tensor.name);
    return false;
  });
}

void Choice::checkSkipped(std::vector<Skipped> skipped) {
  std::erase_if(skipped, [](const Skipped& each) { return !each.place.isOfModel(); });
  selection_.apply(skipped);
  for (const Skipped& each : skipped) {
    if (each.failsGates()) {
      if (!each.name.empty()) {
        throw Refusal(each.file,
                      text("'", each.name, "' cannot be pruned: ", each.reason, wayOut(each.name)));
      }
      const std::string reason = each.reason;
      if (!std::filesystem::exists(each.file)) throw Refusal(each.file, reason);
      throw Refusal(each.file, text("it may hold weights, and would not be pruned (", reason,
                                    "). To copy it as it is, add --exclude ",
                                    report::quotedGlobFor(each.file)));
    }
    if (each.name.empty()) continue;
    notices_.push_back(
        text(report::placeOf(each.file, each.name), " is not pruned: ", each.reason));
  }
}

void Choice::finish(size_t chosen) {
  const std::vector<std::string> unmatched = selection_.notices();
  notices_.insert(notices_.end(), unmatched.begin(), unmatched.end());
  if (!otherRoles_.empty()) {
    notices_.push_back(text("--include selects what is not a weight, which --weights would spare: ",
                            report::firstOf(otherRoles_, 3)));
  }
  if (chosen > 0) return;
  std::string why = "no tensor is selected";
  if (!firstUngrouped_.empty()) {
    why = text("no selected tensor has whole groups; for ", firstUngrouped_);
  } else if (!unmatched.empty()) {
    why = unmatched[0];
  } else if (options_.settings.include.empty()) {
    why += "; --include selects by name what does not have the role of a weight";
  }
  throw std::invalid_argument(text("there is nothing to prune: ", why));
}

void Choice::check(const Tensor& tensor) const {
  if (const std::string why = whyNotPruned(tensor); !why.empty()) {
    refuse(*tensor.source, "'", tensor.name, "' ", why, wayOut(tensor.name));
  }
  checkReadableInOrder(tensor);
  if (options_.scope == Scope::kRow && Lines::of(tensor, options_).length > kLongestRow) {
    refuse(*tensor.source, "the rows of '", tensor.name,
           "' have over 2^23 elements; use --scope tensor");
  }
}

bool Choice::hasGroups(const Tensor& tensor) {
  const Tensor dense = denseFormOf(tensor);
  const report::Groups groups(dense, options_.settings);
  if (groups.axis() != report::kNoAxis) return true;
  const std::string why = tensor.rank() < 2 ? "it has fewer than two axes" : groups.whyUnchecked();
  const std::string place = report::placeOf(tensor.file(), tensor.name);
  notices_.push_back(text(place, " is left as it is: ", why));
  if (firstUngrouped_.empty()) firstUngrouped_ = text(place, ", ", why);
  return false;
}

}  // namespace nd4j::cli
