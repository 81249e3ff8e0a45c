// The base of a class that Catch2 tells when a run or a test begins, in version 2.13 or 3. Include
// this ahead of catch.h.
#pragma once

#ifndef CATCH_CONFIG_RUNNER
#define CATCH_CONFIG_EXTERNAL_INTERFACES
#endif
#include "tests_cpu/support/catch.h"

namespace nd4j::testing {

#if CATCH_VERSION_MAJOR >= 3
using Listener = Catch::EventListenerBase;
#else
using Listener = Catch::TestEventListenerBase;
#endif

}  // namespace nd4j::testing
