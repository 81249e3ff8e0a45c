#include "cli/about.h"

#include <ndops/op.h>

#include <cstring>
#include <sstream>

#include "cli/terminal.h"
#include "core/text.h"

namespace nd4j::cli {
namespace {

void printFact(const char* label, const std::string& value) {
  std::istringstream lines(value);
  for (std::string line; std::getline(lines, line); label = "") {
    print(text(label, std::string(10 - std::strlen(label), ' '), printable(line), "\n"));
  }
}

}  // namespace

void printOps(const std::string& name) {
  const ops::OpRegistrator& registry = *ops::OpRegistrator::getInstance();
  if (name.empty()) {
    for (const ops::DeclarableOp* op : registry.operations()) print(op->signature() + '\n');
    return;
  }
  const ops::DeclarableOp& op = registry.requireOperation(name);
  print(op.signature() + '\n');
  for (const std::string& alias : op.aliases()) print(text("also named ", alias, "\n"));
  if (!op.description().empty()) print(text("\n", wrapped(op.description(), 80), "\n"));
}

void printInfo() {
  printFact("ndops", ndops_version());
  printFact("threads", std::to_string(ndops_threads()));
  for (const char* backend : {"cpu", "cuda", "openblas"}) {
    const char* description = nullptr;
    const bool isUsable = ndops_backend(backend, &description) == NDOPS_OK;
    printFact(backend, isUsable ? description : text("missing: ", ndops_last_error()));
  }
}

}  // namespace nd4j::cli
