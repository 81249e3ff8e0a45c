// A header of libnd4j. Here each of them gives the whole C++ interface.
#pragma once

#include <op_boilerplate.h>
