#define CATCH_CONFIG_RUNNER
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <iostream>

#include "tests_cpu/support/listener.h"

namespace nd4j::testing {
namespace {

bool skipped = false;

/// Ends the run when one test has taken NDOPS_TEST_SECONDS, and names it. 0 means no limit.
class TimeLimit : public Listener {
 public:
  using Listener::Listener;

  void testCaseStarting(const Catch::TestCaseInfo& test) override {
    Listener::testCaseStarting(test);
    const char* chosen = std::getenv("NDOPS_TEST_SECONDS");
    const bool large = test.tagsAsString().find("[large]") != std::string::npos;
    const int seconds = chosen != nullptr ? std::atoi(chosen) : (large ? 1800 : 300);
    alarm(0);
    std::snprintf(message_, sizeof message_, "TIMED OUT after %d s: %s\n", seconds,
                  test.name.c_str());
    std::signal(SIGALRM, expire);
    alarm(seconds);
  }

 private:
  static void expire(int /*signal*/) {
    [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, message_, std::strlen(message_));
    _exit(1);
  }

  static inline char message_[256];
};

CATCH_REGISTER_LISTENER(TimeLimit)

}  // namespace

void skip(const std::string& reason) {
  std::cout << "SKIPPED: " << Catch::getResultCapture().getCurrentTestName() << ": " << reason
            << '\n';
  skipped = true;
}

std::optional<std::filesystem::path> testData() {
  if (const char* folder = std::getenv("NDOPS_TEST_DATA")) return folder;
  skip("NDOPS_TEST_DATA is not set");
  return std::nullopt;
}

}  // namespace nd4j::testing

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  if (Catch::Session().run(argc, argv) != 0) return 1;
  return nd4j::testing::skipped ? 77 : 0;
}
