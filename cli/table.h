// The report as a table for a terminal.
#pragma once

#include "report/findings.h"

namespace nd4j::cli {

/// `columns` is 0 for no limit.
void writeTable(const report::Findings& findings, size_t columns, bool colour,
                const report::Writer& write);

}  // namespace nd4j::cli
