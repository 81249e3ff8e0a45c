// <ndops_report.h>, over the C++ interface. Exceptions stop here.
#include <ndops/report.h>
#include <ndops_report.h>

#include "blas/c_arguments.h"
#include "core/dlpack.h"

using namespace nd4j;

struct ndops_checkpoint {
  Checkpoint tensors;
};

struct ndops_report {
  bool passed;
  std::vector<std::string> messages;
  std::string json;
  std::string html;
};

struct ndops_pruning {
  explicit ndops_pruning(Pruning done) : result(std::move(done)) {
    for (const std::string& flag : result.gate) flags.push_back(flag.c_str());
    gate = {flags.data(), flags.size(), nullptr, nullptr};
  }

  Pruning result;
  std::vector<const char*> flags;
  ndops_report_args gate{};
};

namespace {

std::vector<std::string> stringsOf(const char* const* strings, size_t count, const char* name) {
  std::vector<std::string> all;
  for (const char* each : std::span(checked(strings, count, name), count)) {
    if (each == nullptr) refuse(NDOPS_BAD_PARAMS, name, "[", all.size(), "] is null");
    all.emplace_back(each);
  }
  return all;
}

const char* stringAt(const std::vector<std::string>& strings, size_t index) {
  return index < strings.size() ? strings[index].c_str() : nullptr;
}

// Sets `*out` to what `make` gives, or to null if that fails.
template <class T, class Make>
int give(T** out, const Make& make) {
  return statusOf([&] {
    require(out, "out");
    *out = nullptr;
    *out = make();
  });
}

// `work` takes flags and a progress function.
template <class Work>
auto withArgs(const ndops_report_args* given, const Work& work) {
  const ndops_report_args args = given != nullptr ? *given : ndops_report_args{};
  return work(stringsOf(args.flags, args.n_flags, "flags"), [&](uint64_t done, uint64_t total) {
    return args.progress == nullptr || args.progress(args.context, done, total) != 0;
  });
}

// `measure` gives a Report or a Diff.
template <class Measure>
int giveReport(const ndops_report_args* args, ndops_report** out, const Measure& measure) {
  return give(out, [&] {
    const auto result = withArgs(args, measure);
    return new ndops_report{result.passed(), result.messages(), result.json(), result.html()};
  });
}

template <class Prune>
int givePruning(const ndops_report_args* args, ndops_pruning** out, const Prune& prune) {
  return give(out, [&] { return new ndops_pruning(withArgs(args, prune)); });
}

auto namedArraysOf(const char* const* names, const DLTensor* arrays, size_t count) {
  checked(arrays, count, "arrays");
  std::vector<std::pair<std::string, NDArray>> named;
  for (const std::string& name : stringsOf(names, count, "names")) {
    try {
      named.emplace_back(name, NDArray(arrays[named.size()]));
    } catch (const Error& error) {
      refuse(error.status(), "'", name, "': ", error.what());
    }
  }
  return named;
}

}  // namespace

int ndops_checkpoint_open(const char* path, ndops_checkpoint** out) {
  return give(out, [&] { return new ndops_checkpoint{Checkpoint(checked(path, 1, "path"))}; });
}

const char* ndops_checkpoint_name(const ndops_checkpoint* checkpoint, size_t index) {
  return checkpoint != nullptr ? stringAt(checkpoint->tensors.names(), index) : nullptr;
}

int ndops_checkpoint_load(const ndops_checkpoint* checkpoint, const char* name,
                          DLManagedTensor** out) {
  return give(out, [&] {
    require(checkpoint, "checkpoint");
    auto* managed = new Managed<NDArray>(checkpoint->tensors.load(checked(name, 1, "name")));
    managed->tensor.dl_tensor = managed->source.toDLPack();
    return &managed->tensor;
  });
}

int ndops_checkpoint_shape(const ndops_checkpoint* checkpoint, const char* name,
                           DLManagedTensor** out) {
  return give(out, [&] {
    require(checkpoint, "checkpoint");
    auto* managed = new Managed<Shape>(checkpoint->tensors.shapeOf(checked(name, 1, "name")));
    managed->tensor.dl_tensor = describeTensor(managed->source, {});
    return &managed->tensor;
  });
}

void ndops_checkpoint_free(ndops_checkpoint* checkpoint) { delete checkpoint; }

int ndops_report_paths(const char* const* paths, size_t n_paths, const ndops_report_args* args,
                       ndops_report** out) {
  return giveReport(args, out, [&](const Report::Flags& flags, const Report::Progress& progress) {
    return Report::ofPaths(stringsOf(paths, n_paths, "paths"), flags, progress);
  });
}

int ndops_report_arrays(const char* const* names, const DLTensor* arrays, size_t n_arrays,
                        const ndops_report_args* args, ndops_report** out) {
  return giveReport(args, out, [&](const Report::Flags& flags, const Report::Progress& progress) {
    return Report::ofArrays(namedArraysOf(names, arrays, n_arrays), flags, progress);
  });
}

int ndops_diff_paths(const char* before, const char* after, const ndops_report_args* args,
                     ndops_report** out) {
  return giveReport(args, out, [&](const Report::Flags& flags, const Report::Progress& progress) {
    return Diff::ofPaths(checked(before, 1, "before"), checked(after, 1, "after"), flags, progress);
  });
}

int ndops_report_passed(const ndops_report* report) { return report != nullptr && report->passed; }

const char* ndops_report_json(const ndops_report* report) {
  return report != nullptr ? report->json.c_str() : nullptr;
}

const char* ndops_report_html(const ndops_report* report) {
  return report != nullptr && !report->html.empty() ? report->html.c_str() : nullptr;
}

const char* ndops_report_message(const ndops_report* report, size_t index) {
  return report != nullptr ? stringAt(report->messages, index) : nullptr;
}

void ndops_report_free(ndops_report* report) { delete report; }

int ndops_prune_path(const char* input, const char* output, const ndops_report_args* args,
                     ndops_pruning** out) {
  return givePruning(args, out, [&](const Report::Flags& flags, const Report::Progress& progress) {
    return Pruning::ofPath(checked(input, 1, "input"), checked(output, 1, "output"), flags,
                           progress);
  });
}

int ndops_prune_arrays(const char* const* names, const DLTensor* arrays, size_t n_arrays,
                       const ndops_report_args* args, ndops_pruning** out) {
  return givePruning(args, out,
                     [&](const Report::Flags& flags, const Report::Progress& /*progress*/) {
                       return Pruning::ofArrays(namedArraysOf(names, arrays, n_arrays), flags);
                     });
}

const char* ndops_pruning_name(const ndops_pruning* pruning, size_t index) {
  return pruning != nullptr ? stringAt(pruning->result.names, index) : nullptr;
}

const char* ndops_pruning_message(const ndops_pruning* pruning, size_t index) {
  return pruning != nullptr ? stringAt(pruning->result.messages, index) : nullptr;
}

const ndops_report_args* ndops_pruning_gate(const ndops_pruning* pruning) {
  return pruning != nullptr ? &pruning->gate : nullptr;
}

void ndops_pruning_free(ndops_pruning* pruning) { delete pruning; }
