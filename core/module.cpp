#include "core/module.h"

#include <dlfcn.h>

#include <cstdlib>
#include <filesystem>

#include "core/refuse.h"

namespace nd4j {
namespace {

/// Found at load time: the loader's path may be relative to a working folder that later changes.
/// Never freed, so that calls work during exit.
const char* const kLibraryPath = []() noexcept -> const char* {
  Dl_info self{};
  return dladdr(&kLibraryPath, &self) != 0 ? realpath(self.dli_fname, nullptr) : nullptr;
}();

std::filesystem::path moduleFolder() {
  if (const char* folder = secure_getenv("NDOPS_MODULE_DIR"); folder && *folder) return folder;
  if (kLibraryPath == nullptr) {
    refuse(NDOPS_BACKEND_UNAVAILABLE, "cannot tell where libndops is; set NDOPS_MODULE_DIR");
  }
  return std::filesystem::path(kLibraryPath).parent_path() / "ndops";
}

}  // namespace

const void* loadModule(const char* name, const char* remedy) {
  const std::string path = moduleFolder() / text("libndops_", name, ".so");
  void* handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) {
    const std::string cause = dlerror();
    refuse(NDOPS_BACKEND_UNAVAILABLE, "the ", name, " module cannot be loaded (", cause, "); ",
           remedy);
  }
  const auto* entry = static_cast<const ModuleEntry*>(dlsym(handle, "ndops_module"));
  if (entry == nullptr || std::string_view(entry->version) != NDOPS_MODULE_VERSION) {
    refuse(NDOPS_BACKEND_UNAVAILABLE, path, " is not a module for ndops " NDOPS_MODULE_VERSION,
           entry ? text(" but for ", entry->version) : "", "; ", remedy);
  }
  return entry->instance();
}

}  // namespace nd4j
